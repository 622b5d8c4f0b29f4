// Package cafile makes a TLS client trust a private certificate authority.
package cafile

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
)

// Trust adds the certificates in a file's content to those that config trusts, which start as the system's.
func Trust(config *tls.Config, name string, content []byte) error {
	if config.RootCAs == nil {
		system, _ := x509.SystemCertPool() // an image may have none
		config.RootCAs = cmp.Or(system, x509.NewCertPool())
	}
	if !config.RootCAs.AppendCertsFromPEM(content) {
		return fmt.Errorf("%s holds no PEM certificate", name)
	}
	return nil
}
