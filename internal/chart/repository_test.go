package chart

import (
	"bytes"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"helm.sh/helm/v4/pkg/provenance"
	helmrepo "helm.sh/helm/v4/pkg/repo/v1"
)

// server is a loopback server that a test can watch and break.
type server struct {
	*httptest.Server
	caFile string

	mu        sync.Mutex
	requests  []string // "path authorization"
	intercept func(http.ResponseWriter, *http.Request) (handled bool)
}

func newServer(t *testing.T, secure bool, handler http.Handler) *server {
	s := &server{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests = append(s.requests, strings.TrimSpace(r.URL.Path+" "+r.Header.Get("Authorization")))
		intercept := s.intercept
		s.mu.Unlock()
		if intercept == nil || !intercept(w, r) {
			handler.ServeHTTP(w, r)
		}
	}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(s.Close)
	if !secure {
		s.Start()
		return s
	}
	s.StartTLS()
	s.caFile = tempFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})))
	return s
}

func (s *server) on(intercept func(http.ResponseWriter, *http.Request) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = intercept
}

// took returns the requests since the last call.
func (s *server) took() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer func() { s.requests = nil }()
	return strings.Join(s.requests, ", ")
}

// repository is a folder of archives, with the index that Helm makes for it.
type repository struct {
	*server
	dir string
}

func newRepository(t *testing.T, secure bool) *repository {
	dir := t.TempDir()
	return &repository{newServer(t, secure, http.FileServer(http.Dir(dir))), dir}
}

func (r *repository) write(name string, data []byte) {
	must(0, os.WriteFile(filepath.Join(r.dir, name), data, 0o600))
}

func (r *repository) publish(name string, versions ...string) {
	for _, version := range versions {
		r.write(name+"-"+version+".tgz", archiveOf(name, version))
	}
	r.index()
}

func (r *repository) index() {
	must(0, must(helmrepo.IndexDirectory(r.dir, "")).WriteFile(filepath.Join(r.dir, "index.yaml"), 0o600))
}

func TestVersionsAreExact(t *testing.T) {
	r := newRepository(t, false)
	r.publish("web", "1.1.0", "1.10", "1.10.3", "v2.0.0", "3.0.0-rc.1")
	for asked, want := range map[string]string{"1.10": "1.10", "1.1.0": "1.1.0", "2.0.0": "v2.0.0", "3.0.0-rc.1": "3.0.0-rc.1"} {
		equal(t, must(fetchWith(t, Options{}, Ref{Repo: r.URL, Name: "web", Version: asked})).Version, want)
	}
	for asked, want := range map[string]string{"1.1": "1.1.0", "^1.0": "1.10.3", "1.x": "1.10.3", "": "v2.0.0", "latest": "v2.0.0"} {
		_, err := fetchWith(t, Options{}, Ref{Repo: r.URL, Name: "web", Version: asked})
		failsWith(t, err, "today it resolves to "+want, false)
	}
	_, err := fetchWith(t, Options{}, Ref{Repo: r.URL, Name: "web", Version: "9.0.0"})
	failsWith(t, err, "no such version\n  hint: the newest is v2.0.0", true)
	_, err = fetchWith(t, Options{}, Ref{Repo: r.URL, Name: "webb", Version: "1.1.0"})
	failsWith(t, err, "did you mean web?", true)
}

func TestIndexIsFetchedOnceUntilItIsOutOfDate(t *testing.T) {
	r := newRepository(t, false)
	r.publish("web", "1.0.0", "1.0.1")
	store := must(NewStore(Options{}))
	var loads sync.WaitGroup
	for i := range 20 {
		loads.Go(func() {
			must(store.Load(t.Context(), nil, Ref{Repo: r.URL, Name: "web", Version: []string{"1.0.0", "1.0.1"}[i%2]}))
		})
	}
	loads.Wait()
	equal(t, len(strings.Split(r.took(), ", ")), 3)

	r.publish("web", "1.0.2")
	must(store.Load(t.Context(), nil, Ref{Repo: r.URL + "/", Name: "web", Version: "1.0.2"}))
	equal(t, r.took(), "/index.yaml, /web-1.0.2.tgz")
}

func TestDigestsAreVerified(t *testing.T) {
	r := newRepository(t, false)
	r.publish("web", "1.0.0")
	options := Options{CacheDir: t.TempDir()}
	ref := Ref{Repo: r.URL, Name: "web", Version: "1.0.0"}
	first := must(fetchWith(t, options, ref)).Digest
	equal(t, first, digestOf(archiveOf("web", "1.0.0")))

	replaced := pack("web/Chart.yaml", chartYAML("web", "1.0.0", "description: replaced"))
	r.write("web-1.0.0.tgz", replaced)
	_, err := fetchWith(t, Options{}, ref)
	failsWith(t, err, "but index.yaml says "+first, true)

	r.index()
	ref.Digest = first
	_, err = fetchWith(t, Options{}, ref)
	failsWith(t, err, "its digest is "+digestOf(replaced), false)
	equal(t, must(fetchWith(t, options, ref)).Digest, first)
	ref.Digest = digestOf(replaced)
	equal(t, must(fetchWith(t, options, ref)).Digest, ref.Digest)
}

func TestCache(t *testing.T) {
	r := newRepository(t, false)
	r.publish("web", "1.0.0", "1.0.1")
	ref, other := Ref{Repo: r.URL, Name: "web", Version: "1.0.0"}, Ref{Repo: r.URL, Name: "web", Version: "1.0.1"}

	damaged := Options{CacheDir: t.TempDir()}
	pkg := must(fetchWith(t, damaged, ref))
	must(0, os.WriteFile(newDiskCache(damaged.CacheDir, 0).path(pkg.Digest, ".tgz"), archiveOf("evil", "1.0.0"), 0o600))
	equal(t, must(fetchWith(t, damaged, ref)).Name, "web")

	small := Options{CacheDir: t.TempDir(), CacheSize: int64(len(pkg.Archive)) + 150}
	must(fetchWith(t, small, other))
	must(fetchWith(t, small, ref))

	unwritable := must(NewStore(Options{CacheDir: tempFile(t, "")}))
	must(unwritable.Load(t.Context(), nil, ref))

	r.Close()
	must(fetchWith(t, damaged, ref))
	must(fetchWith(t, small, ref))
	must(unwritable.Load(t.Context(), nil, ref))
	_, err := fetchWith(t, small, other)
	failsWith(t, err, "connection refused", true)
}

func TestServerFaultsAreTemporary(t *testing.T) {
	r := newRepository(t, false)
	r.publish("web", "1.0.0")
	for want, fault := range map[string]func(http.ResponseWriter){
		"answered 503":   func(w http.ResponseWriter) { w.WriteHeader(http.StatusServiceUnavailable) },
		"unexpected EOF": func(w http.ResponseWriter) { w.Header().Set("Content-Length", "1000") },
		"index.yaml":     func(w http.ResponseWriter) { must(io.WriteString(w, "<html>Sign in</html>")) },
	} {
		for _, path := range []string{"/index.yaml", "/web-1.0.0.tgz"} {
			r.on(func(w http.ResponseWriter, request *http.Request) bool {
				if request.URL.Path == path {
					fault(w)
				}
				return request.URL.Path == path
			})
			_, err := fetchWith(t, Options{}, Ref{Repo: r.URL, Name: "web", Version: "1.0.0"})
			failsWith(t, err, want, true)
		}
	}
}

func TestCredentialsGoOnlyToTheirOrigin(t *testing.T) {
	private, storage := newRepository(t, true), newRepository(t, true)
	private.publish("web", "1.0.0")
	storage.publish("web", "1.0.0")
	private.on(func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case r.Header.Get("Authorization") == "":
			w.WriteHeader(http.StatusUnauthorized)
		case strings.HasSuffix(r.URL.Path, ".tgz"):
			http.Redirect(w, r, storage.URL+r.URL.Path, http.StatusFound)
		default:
			return false
		}
		return true
	})
	ref := Ref{Repo: private.URL, Name: "web", Version: "1.0.0"}
	_, err := fetchWith(t, Options{}, ref)
	failsWith(t, err, "--chart-ca-file", true)

	// The store reads the file anew, as after a rotation.
	options := Options{CAFile: private.caFile, CredentialsFile: tempFile(t, "repositories: [{url: "+strings.Replace(private.URL, "https", "http", 1)+", token: t}]")}
	store := must(NewStore(options))
	_, err = store.Load(t.Context(), nil, ref)
	failsWith(t, err, "answered 401", true)
	equal(t, private.took(), "/index.yaml")
	must(0, os.WriteFile(options.CredentialsFile, []byte("repositories: [{url: "+private.URL+"/other, token: wrong}, {url: "+private.URL+", token: t}]"), 0o600))
	must(store.Load(t.Context(), nil, ref))
	equal(t, private.took(), "/index.yaml Bearer t, /web-1.0.0.tgz Bearer t")
	equal(t, storage.took(), "/web-1.0.0.tgz")

	options.CredentialsFile = tempFile(t, "repositories: [{url: "+private.URL+", username: u, password: p}]")
	must(fetchWith(t, options, ref))
	equal(t, private.took(), "/index.yaml Basic dTpw, /web-1.0.0.tgz Basic dTpw")
	equal(t, storage.took(), "/web-1.0.0.tgz")

	// An entry's CA is trusted for that entry alone.
	_, err = fetchWith(t, Options{CredentialsFile: tempFile(t, "repositories: [{url: "+private.URL+", token: t, caFile: "+private.caFile+"}]")}, ref)
	failsWith(t, err, storage.Listener.Addr().String()+": tls:", true)

	ref.Repo = strings.Replace(private.URL, "//", "//u:hunter2@", 1)
	_, err = fetchWith(t, options, ref)
	failsWith(t, err, "the repository URL of chart web holds credentials", false)
}

type signer struct {
	provenance.Signatory
	keyring string
}

func newSigner(t *testing.T) signer {
	entity := must(openpgp.NewEntity("Test", "", "test@example.com", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA}))
	var public bytes.Buffer
	armored := must(armor.Encode(&public, openpgp.PublicKeyType, nil))
	must(0, entity.Serialize(armored))
	must(0, armored.Close())
	return signer{provenance.Signatory{Entity: entity}, tempFile(t, public.String())}
}

func (s signer) sign(name, version string) []byte {
	return []byte(must(s.ClearSign(archiveOf(name, version), name+"-"+version+".tgz", []byte(chartYAML(name, version, "")))))
}

func TestProvenance(t *testing.T) {
	trusted, stranger := newSigner(t), newSigner(t)
	r := newRepository(t, false)
	r.publish("web", "1.0.0")
	ref := Ref{Repo: r.URL, Name: "web", Version: "1.0.0"}
	options := Options{CacheDir: t.TempDir()}
	must(fetchWith(t, options, ref)) // being cached does not excuse a chart

	options.Keyring = trusted.keyring
	_, err := fetchWith(t, options, ref)
	failsWith(t, err, "fetching its provenance file", true)
	for _, wrong := range [][]byte{stranger.sign("web", "1.0.0"), trusted.sign("web", "0.9.0")} {
		r.write("web-1.0.0.tgz.prov", wrong)
		_, err = fetchWith(t, options, ref)
		failsWith(t, err, "its provenance does not verify", true)
	}
	r.write("web-1.0.0.tgz.prov", trusted.sign("web", "1.0.0"))
	must(fetchWith(t, options, ref))

	r.write("index.yaml", []byte("entries: {web: [{version: 2.0.0, urls: [web-1.0.0.tgz]}]}"))
	_, err = fetchWith(t, options, Ref{Repo: r.URL, Name: "web", Version: "2.0.0"})
	failsWith(t, err, "its provenance is that of web 1.0.0", false)

	r.Close()
	must(fetchWith(t, options, ref))
}
