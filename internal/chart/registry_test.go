package chart

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	helmregistry "helm.sh/helm/v4/pkg/registry"
)

type ociRegistry struct {
	*server
	handler http.Handler
	host    string
}

func newRegistry(t *testing.T, secure bool) *ociRegistry {
	handler := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	s := newServer(t, secure, handler)
	return &ociRegistry{s, handler, s.Listener.Addr().String()}
}

// push uses Helm's client, and returns the digest that helm push prints.
func (r *ociRegistry) push(t *testing.T, version string, options ...helmregistry.PushOption) string {
	settings := []helmregistry.ClientOption{helmregistry.ClientOptHTTPClient(r.Client()), helmregistry.ClientOptCredentialsFile(tempFile(t, "{}"))}
	if r.caFile == "" {
		settings = append(settings, helmregistry.ClientOptPlainHTTP())
	}
	client := must(helmregistry.NewClient(settings...))
	defer r.took()
	return must(client.Push(archiveOf("web", version), r.host+"/charts/web:"+version, options...)).Manifest.Digest
}

func (r *ociRegistry) ref(version string) Ref {
	return Ref{Repo: "oci://" + r.host + "/charts", Name: "web", Version: version}
}

func TestRegistry(t *testing.T) {
	r, trusted := newRegistry(t, false), newSigner(t)
	manifestDigest := r.push(t, "1.0.0")
	r.push(t, "1.2.0+build", helmregistry.PushOptProvData(trusted.sign("web", "1.2.0+build")))
	r.push(t, "v2.0.0")
	options := Options{CacheDir: t.TempDir()}

	equal(t, must(fetchWith(t, options, r.ref("2.0.0"))).Version, "v2.0.0")
	_, err := fetchWith(t, options, r.ref("1.x"))
	failsWith(t, err, "today it resolves to 1.2.0+build", false)
	_, err = fetchWith(t, options, r.ref("3.0.0"))
	failsWith(t, err, "no such version", true)

	pinned := r.ref("1.0.0")
	for _, pinned.Digest = range []string{digestOf(archiveOf("web", "1.0.0")), manifestDigest} {
		must(fetchWith(t, options, pinned))
	}
	wrong := r.ref("2.0.0")
	wrong.Digest = manifestDigest
	_, err = fetchWith(t, options, wrong)
	failsWith(t, err, "as release.yaml demands", false)

	must(fetchWith(t, Options{Keyring: trusted.keyring}, r.ref("1.2.0+build")))
	_, err = fetchWith(t, Options{Keyring: trusted.keyring}, r.ref("1.0.0"))
	failsWith(t, err, "no provenance file", true)

	listing := newRepository(t, false)
	listing.write("index.yaml", fmt.Appendf(nil, "entries:\n  web:\n  - version: 1.0.0\n    urls:\n    - oci://%s/charts/web:1.0.0\n", r.host))
	must(fetchWith(t, Options{}, Ref{Repo: listing.URL, Name: "web", Version: "1.0.0"}))

	r.Close()
	must(fetchWith(t, options, pinned))
	_, err = fetchWith(t, Options{}, pinned)
	failsWith(t, err, "connection refused", true)
}

func TestRegistryLogins(t *testing.T) {
	r := newRegistry(t, true)
	r.push(t, "1.0.0")
	// Layers are served from another origin, in two hops.
	storage := newServer(t, true, r.handler)
	storage.on(func(w http.ResponseWriter, request *http.Request) bool {
		if request.URL.RawQuery == "" {
			http.Redirect(w, request, request.URL.Path+"?signed", http.StatusFound)
		}
		return request.URL.RawQuery == ""
	})
	docker := Options{DockerConfigs: []string{"/missing/config.json", tempFile(t, `{"auths": {"`+r.host+`": {"auth": "dTpw"}}}`)}}
	password := Options{CredentialsFile: tempFile(t, "repositories: [{url: oci://"+r.host+", username: u, password: p}]")}
	token := Options{CredentialsFile: tempFile(t, "repositories: [{url: oci://"+r.host+"/charts, token: t}]")}
	elsewhere := Options{CredentialsFile: tempFile(t, "repositories: [{url: oci://"+storage.Listener.Addr().String()+", username: u, password: p}]")}

	for challenge, logins := range map[string][]Options{
		`Basic realm="test"`:                 {docker, password},
		`Bearer realm="` + r.URL + `/token"`: {docker, password, token},
	} {
		r.on(func(w http.ResponseWriter, request *http.Request) bool {
			switch given := request.Header.Get("Authorization"); {
			case given != "Basic dTpw" && given != "Bearer t":
				w.Header().Set("Www-Authenticate", challenge)
				w.WriteHeader(http.StatusUnauthorized)
			case request.URL.Path == "/token":
				must(io.WriteString(w, `{"token": "t"}`))
			case strings.Contains(request.URL.Path, "/blobs/"):
				http.Redirect(w, request, storage.URL+request.URL.Path, http.StatusTemporaryRedirect)
			default:
				return false
			}
			return true
		})
		for _, options := range logins {
			options.CAFile = r.caFile
			must(fetchWith(t, options, r.ref("1.0.0")))
			layer := "/v2/charts/web/blobs/" + digestOf(archiveOf("web", "1.0.0"))
			equal(t, storage.took(), layer+", "+layer)
		}
		elsewhere.CAFile = r.caFile
		_, err := fetchWith(t, elsewhere, r.ref("1.0.0"))
		failsWith(t, err, "answered 401", true)
	}
}
