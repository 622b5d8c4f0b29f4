package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	"filippo.io/age"
	"github.com/google/go-containerregistry/pkg/registry"

	"kedge/internal/secrets"
	"kedge/internal/testbed/gittest"
)

const (
	indexSize = 20 << 20
	// chartVersions are shared out among the releases.
	chartVersions = 10

	indexEntry = `  - apiVersion: v2
    appVersion: 1.16.0
    created: "2026-01-02T03:04:05Z"
    description: A chart that stands for the thousands that a public repository lists.
    digest: %x
    keywords:
    - web
    maintainers:
    - name: Example
      url: https://example.com
    name: %[2]s
    urls:
    - %[2]s-%[3]s.tgz
    version: %[3]s
`
)

// measureSources renders the same releases from each kind of source, always with an empty cache.
func measureSources(w *workshop) {
	releases := numbered("app", w.options.releases)
	w.createChart()
	w.repo.Write(valuesFiles(releases, firstTag))
	var indexes, blobs atomic.Int64
	repository := w.serve(http.FileServer(http.Dir(w.repo.Dir+"/served")), "/index.yaml", &indexes)
	oci := "oci://" + w.serve(registry.New(registry.Logger(log.New(io.Discard, "", 0))), "/blobs/sha256:", &blobs) + "/charts"
	w.publish(oci)

	var env []string
	render := func() timing {
		return w.typical(func(int) timing {
			indexes.Store(0)
			blobs.Store(0)
			cmd := w.kedge("render", "prod", "--show-secrets", "--cache-dir", w.TempDir())
			cmd.Env = append(cmd.Env, env...)
			return w.time(0, cmd)
		})
	}
	from := func(repo string) timing {
		for i := range releases {
			w.writeReleases(releases[i:i+1], fmt.Sprintf("{repo: %q, name: app, version: 1.0.%d}", repo, i%chartVersions))
		}
		return render()
	}
	w.table("`render` of %d releases", len(releases))
	w.row(fmt.Sprintf("%d versions from a repository with an index of %d MiB", chartVersions, indexSize>>20),
		"%s; downloads of the index: %d", from("http://"+repository), indexes.Load())
	w.row(fmt.Sprintf("%d versions from an OCI registry", chartVersions), "%s; downloads of blobs: %d", from(oci), blobs.Load())
	w.writeReleases(releases, localChart)
	w.row("from a folder", "%s", render())
	env = append(env, "SOPS_AGE_KEY="+w.writeSecrets(releases))
	w.row("from a folder, each with a sops file", "%s", render())
}

// serve returns a loopback address, and counts the GETs whose path holds part.
func (w *workshop) serve(handler http.Handler, part string, count *atomic.Int64) string {
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodGet && strings.Contains(request.URL.Path, part) {
			count.Add(1)
		}
		handler.ServeHTTP(response, request)
	}))
	w.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// publish puts the chart's versions into the registry, and with an index into the folder served.
func (w *workshop) publish(oci string) {
	index := bytes.NewBufferString("apiVersion: v1\nentries:\n")
	for chart := 0; index.Len() < indexSize; chart++ {
		name := fmt.Sprint("another", chart)
		fmt.Fprintf(index, "  %s:\n", name)
		for _, version := range numbered("1.0.", 200) {
			fmt.Fprintf(index, indexEntry, sha256.Sum256([]byte(name+version)), name, version)
		}
	}
	index.WriteString("  app:\n")
	for _, version := range numbered("1.0.", chartVersions) {
		archive := "served/app-" + version + ".tgz"
		w.helm("package", "app", "--version", version, "--destination", "served")
		w.helm("push", archive, oci, "--plain-http")
		fmt.Fprintf(index, indexEntry, sha256.Sum256([]byte(w.repo.Read(archive))), "app", version)
	}
	w.repo.Write(gittest.Files{"served/index.yaml": index.String()})
}

func (w *workshop) writeSecrets(releases []string) (key string) {
	identity, err := age.GenerateX25519Identity() //nolint:staticcheck // X25519 is the kind of key that most users have
	w.Check(err)
	for _, release := range releases {
		plain := map[string]any{"podAnnotations": map[string]any{"password": "password-of-" + release, "token": "token-of-" + release}}
		encrypted, err := secrets.Encrypt(plain, []string{identity.Recipient().String()})
		w.Check(err)
		w.repo.Write(gittest.Files{"environments/prod/" + release + "/secrets.yaml": string(encrypted)})
	}
	return identity.String()
}
