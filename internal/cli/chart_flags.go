package cli

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"helm.sh/helm/v4/pkg/helmpath"

	"kedge/internal/chart"
	"kedge/internal/render"
)

// chartFlags say how to reach and trust fetched charts, and bound rendering.
type chartFlags struct {
	charts              chart.Options
	renders             render.Options
	cacheMiB, memoryMiB uint32
	workers             uint8
}

func addChartFlags(cmd *cobra.Command) *chartFlags {
	f := &chartFlags{}
	flags := cmd.Flags()
	flags.StringVar(&f.charts.CredentialsFile, "chart-credentials", "", "`file` of logins for chart repositories and registries (default: Helm's repositories.yaml)")
	flags.StringVar(&f.charts.CAFile, "chart-ca-file", "", "PEM `file` with the CA of private chart repositories and registries")
	flags.StringVar(&f.charts.Keyring, "chart-keyring", "", "accept only fetched charts signed by a PGP key in this `file`")
	flags.Uint32Var(&f.cacheMiB, "chart-cache-size", chart.DefaultCacheSize>>20, "`MiB` of fetched charts to keep on disk")
	flags.Uint8Var(&f.workers, "render-workers", render.DefaultWorkers, "`number` of charts to render at a time")
	flags.DurationVar(&f.renders.CPUTime, "render-time", render.DefaultCPUTime, "processor time that one render may take")
	flags.Uint32Var(&f.memoryMiB, "render-memory", render.DefaultMemory>>20, "`MiB` of memory that one render may take")
	return f
}

// store also knows the logins of Helm and Docker, where the user has any. CacheDir may be empty.
func (f *chartFlags) store(cacheDir string) (*chart.Store, error) {
	options := f.charts
	options.CacheDir, options.CacheSize = cacheDir, int64(f.cacheMiB)<<20
	for _, file := range []string{
		userFile("HELM_REGISTRY_CONFIG", "", helmpath.ConfigPath("registry", "config.json")),
		userFile("DOCKER_CONFIG", "config.json", filepath.Join(os.Getenv("HOME"), ".docker", "config.json")),
	} {
		if file != "" {
			options.DockerConfigs = append(options.DockerConfigs, file)
		}
	}
	helms := userFile("HELM_REPOSITORY_CONFIG", "", helmpath.ConfigPath("repositories.yaml"))
	if _, err := os.Stat(helms); err == nil {
		options.CredentialsFile = cmp.Or(options.CredentialsFile, helms)
	}
	return chart.NewStore(options)
}

// userFile is below what the variable names, or else the usual path. Without a home that path
// is relative, and is dropped: it would lead into the repository, which must not choose credentials.
func userFile(variable, below, usual string) string {
	if named := os.Getenv(variable); named != "" {
		return filepath.Join(named, below)
	}
	if !filepath.IsAbs(usual) {
		return ""
	}
	return usual
}

// pool starts no process yet. The caller closes it.
func (f *chartFlags) pool() *render.Pool {
	options := f.renders
	options.Workers, options.Memory = int(f.workers), int64(f.memoryMiB)<<20
	return render.NewPool(options)
}
