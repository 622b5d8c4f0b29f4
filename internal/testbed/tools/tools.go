// Package tools finds the programs that tests, the demo and the benchmark run,
// and installs each into the user's cache folder on first use.
//
// Programs come from conda-forge where micromamba is on PATH. Elsewhere each has
// a second source: setup-envtest, the Kubernetes release, go install, or PATH.
package tools

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

const kubernetesVersion = "1.34.3"

type tool struct {
	conda    string // package=version, if it comes from there
	binary   string // if it is not the tool's name
	fallback func(binary string) (string, error)
}

var known = map[string]tool{
	"etcd":                    {conda: "etcd=3.4.16", fallback: fromEnvtest},
	"kube-apiserver":          {conda: "kubernetes-server=" + kubernetesVersion, fallback: fromEnvtest},
	"kube-controller-manager": {conda: "kubernetes-server=" + kubernetesVersion, fallback: fromKubernetesRelease},
	"kubectl":                 {conda: "kubernetes-client=" + kubernetesVersion, fallback: fromEnvtest},
	"helm":                    {conda: "kubernetes-helm=4.2.0", fallback: goInstall("helm.sh/helm/v4/cmd/helm@v4.2.0")},
	"helm3":                   {conda: "kubernetes-helm=3.15.1", binary: "helm", fallback: goInstall("helm.sh/helm/v3/cmd/helm@v3.15.1")},
	"sops":                    {conda: "go-sops=3.13.1", fallback: goInstall("github.com/getsops/sops/v3/cmd/sops@v3.13.1")},
	"gitea":                   {conda: "gitea=1.25.5", fallback: exec.LookPath},
	"helmfile":                {conda: "helmfile=1.5.2", fallback: exec.LookPath},
	// The linter reads no newer Go than it was built with, so it is built here.
	"golangci-lint": {fallback: goInstall("github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0")},
}

// Find returns the path of a known program. It is safe across goroutines and processes.
func Find(name string) (string, error) {
	t, ok := known[name]
	if !ok {
		return "", fmt.Errorf("%s is not a known tool", name)
	}
	if t.conda == "" {
		return t.fallback(name)
	}
	find := t.fromConda
	if _, err := exec.LookPath("micromamba"); err != nil {
		find = t.fallback
	}
	path, err := find(cmp.Or(t.binary, name))
	if err != nil {
		return "", fmt.Errorf("get %s (with micromamba on PATH it comes from conda-forge): %w", name, err)
	}
	return path, nil
}

// Must is Find for a test, which it ends on failure.
func Must(t interface{ Fatalf(string, ...any) }, name string) string {
	path, err := Find(name)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return path
}

func (t tool) fromConda(binary string) (string, error) {
	return cached(t.conda, binary, func(dir string) error {
		_, err := output(exec.Command("micromamba", "create", "--yes", "--quiet", "--prefix", dir,
			"--override-channels", "--channel", "conda-forge", t.conda))
		return err
	})
}

// cached returns dir/bin/binary, after install has filled the key's dir unless it once did so to the end.
func cached(key, binary string, install func(dir string) error) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "kedge-tools", strings.NewReplacer("/", "-", "=", "-").Replace(key))
	if err := os.MkdirAll(filepath.Dir(dir), 0o750); err != nil {
		return "", err
	}
	lock, err := os.Create(dir + ".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	path, complete := filepath.Join(dir, "bin", binary), filepath.Join(dir, "complete")
	if _, err := os.Stat(complete); err == nil {
		return path, nil
	}
	fmt.Fprintf(os.Stderr, "installing %s into %s\n", key, dir)
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := install(dir); err != nil {
		return "", err
	}
	return path, os.WriteFile(complete, nil, 0o600)
}

func output(cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(stdout)), nil
}
