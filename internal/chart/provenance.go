package chart

import (
	"bytes"
	"os"
	"path"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"helm.sh/helm/v4/pkg/provenance"

	"kedge/internal/failure"
)

// readKeyring takes what `gpg --export` writes, with or without --armor.
func readKeyring(file string) (openpgp.EntityList, error) {
	if file == "" {
		return nil, nil
	}
	data, err := os.ReadFile(file)
	var keys openpgp.EntityList
	if err == nil && bytes.Contains(data, []byte("-----BEGIN PGP")) {
		for _, block := range bytes.Split(data, []byte("-----BEGIN PGP"))[1:] {
			var more openpgp.EntityList
			if more, err = openpgp.ReadArmoredKeyRing(strings.NewReader("-----BEGIN PGP" + string(block))); err != nil {
				break
			}
			keys = append(keys, more...)
		}
	} else if err == nil {
		keys, err = openpgp.ReadKeyRing(bytes.NewReader(data))
	}
	if err != nil {
		return nil, failure.New(failure.Source, "reading the chart keyring: %w", err).WithHint("make it with gpg --export").Retry()
	}
	return keys, nil
}

// verifyProvenance checks that a key signed this archive, and that it is the chart that was asked for.
func verifyProvenance(keyring string, ref Ref, pkg *Package, signed []byte) error {
	keys, err := readKeyring(keyring)
	if err != nil {
		return err
	}
	// Both failures below can be mended without a commit.
	if len(signed) == 0 {
		return failure.New(failure.Source, "it has no provenance file, and with --chart-keyring every fetched chart must be signed").Retry()
	}
	signatory := provenance.Signatory{KeyRing: keys}
	if _, err := signatory.Verify(pkg.Archive, signed, pkg.Name+"-"+pkg.Version+".tgz"); err != nil {
		return failure.New(failure.Source, "its provenance does not verify: %w", err).Retry()
	}
	if _, err := pickVersion(ref.Version, []string{pkg.Version}); err != nil || pkg.Name != path.Base(ref.Name) {
		return failure.New(failure.Source, "its provenance is that of %s %s", pkg.Name, pkg.Version)
	}
	return nil
}
