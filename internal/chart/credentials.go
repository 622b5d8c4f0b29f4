package chart

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	"sigs.k8s.io/yaml"

	"kedge/internal/cafile"
	"kedge/internal/failure"
)

// login is an entry of the operator's credentials file: Helm's repositories.yaml,
// with token and plainHTTP added.
type login struct {
	Name      string `json:"name"`
	URL       string `json:"url"`
	Username  string `json:"username"`
	Password  string `json:"password"`
	Token     string `json:"token"`
	CAFile    string `json:"caFile"`
	CertFile  string `json:"certFile"`
	KeyFile   string `json:"keyFile"`
	PlainHTTP bool   `json:"plainHTTP"`

	address *url.URL
}

func readLogins(file string) ([]login, error) {
	if file == "" {
		return nil, nil
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, failure.New(failure.Source, "reading the chart credentials: %w", err).Retry()
	}
	var content struct {
		Repositories []login `json:"repositories"`
	}
	// A parser's error may quote a password.
	if yaml.Unmarshal(data, &content) != nil {
		return nil, failure.New(failure.Source, "%s is not YAML with a list of repositories", file).Retry()
	}
	for i := range content.Repositories {
		l := &content.Repositories[i]
		if l.address, err = url.Parse(l.URL); err != nil || l.address.Scheme == "" {
			return nil, failure.New(failure.Source, "%s: repository %d needs a url such as https://charts.example.com", file, i+1).Retry()
		}
		if user := l.address.User; user != nil && l.Username == "" {
			l.Username = user.Username()
			l.Password, _ = user.Password()
		}
		l.address.User = nil
		l.URL = l.address.String()
	}
	return content.Repositories, nil
}

// scheme is the one protocol over which the login may be used.
func (l login) scheme() string {
	switch {
	case l.address.Scheme != "oci":
		return l.address.Scheme
	case l.PlainHTTP:
		return "http"
	}
	return "https"
}

// origin is a URL's scheme, host and port. Credentials belong to exactly one.
func origin(scheme string, u *url.URL) string {
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[scheme])
	return scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), port)
}

// closest picks, among the logins that match, the one with the longest path that contains name.
// Failing that it takes the first, for a repository's archives may lie beside its path.
func closest(logins []login, name string, matches func(login) bool) (best login) {
	longest := -2
	for _, l := range logins {
		if !matches(l) {
			continue
		}
		length := -1
		if prefix := strings.TrimSuffix(l.address.Path, "/"); strings.HasPrefix(name+"/", prefix+"/") {
			length = len(prefix)
		}
		if length > longest {
			best, longest = l, length
		}
	}
	return best
}

// tlsConfig trusts the system's authorities and those in the files, and presents the login's certificate.
func (l login) tlsConfig(commonCAFile string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	for _, file := range []string{commonCAFile, l.CAFile} {
		if file == "" {
			continue
		}
		authorities, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("reading the chart CA: %w", err)
		}
		if err := cafile.Trust(config, file, authorities); err != nil {
			return nil, err
		}
	}
	if l.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(l.CertFile, l.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("reading the client certificate for %s: %w", l.URL, err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}
