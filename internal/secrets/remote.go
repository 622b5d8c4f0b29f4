package secrets

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/getsops/sops/v3/azkv"
	"github.com/getsops/sops/v3/gcpkms"
	"github.com/getsops/sops/v3/hcvault"
	"github.com/getsops/sops/v3/keys"
	"github.com/getsops/sops/v3/kms"

	"kedge/internal/failure"
	"kedge/internal/tokenfile"
)

const (
	remoteTimeout = 30 * time.Second
	// identityForms are those of Vault, AWS (with an optional role), GCP and Azure (with an optional version).
	identityForms = `^(https?://[^/@]+/v1/.+/keys/[^/]+` +
		`|arn:aws[\w-]*:kms:[^:]+:\d+:(key|alias)/[^+]+(\+arn:.+)?` +
		`|projects/[^/]+/locations/[^/]+/keyRings/[^/]+/cryptoKeys/[^/]+` +
		`|https://[^/@]+/keys/[^/]+(/\w+)?)$`
)

var errNotListed = errors.New("it isn't listed with --sops-remote-key")

// remoteKeys asks key services, but only for listed keys: a file's metadata
// isn't authenticated yet when it names a host or a role.
type remoteKeys struct {
	listed         map[string]bool
	vaultTokenFile string
	// prepareAzure lets a test set the credential and transport, for which Azure has no environment variables.
	prepareAzure func(*azkv.MasterKey)
}

func newRemoteKeys(identities []string, vaultTokenFile string) (*remoteKeys, error) {
	r := &remoteKeys{listed: map[string]bool{}, vaultTokenFile: vaultTokenFile, prepareAzure: func(*azkv.MasterKey) {}}
	for _, identity := range identities {
		identity = strings.TrimSuffix(strings.TrimSpace(identity), "/")
		if !regexp.MustCompile(identityForms).MatchString(identity) {
			return nil, failure.New(failure.Config, "%q names no key of Vault, AWS KMS, GCP KMS or Azure Key Vault", identity).
				WithHint("write it as for sops: https://HOST/v1/transit/keys/NAME, arn:aws:kms:REGION:ACCOUNT:key/ID, " +
					"projects/P/locations/L/keyRings/R/cryptoKeys/K or https://VAULT.vault.azure.net/keys/NAME")
		}
		r.listed[identity] = true
	}
	return r, nil
}

// identityOf names a key as the operator lists it.
func identityOf(key keys.MasterKey) string {
	if aws, ok := key.(*kms.MasterKey); ok { // sops would add the context, and panics on a null in it
		return strings.TrimSuffix(aws.Arn+"+"+aws.Role, "+")
	}
	return key.ToString()
}

func (r *remoteKeys) decrypt(ctx context.Context, key keys.MasterKey) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, remoteTimeout)
	defer cancel()
	switch key := key.(type) {
	case *hcvault.MasterKey:
		return r.vault(ctx, *key)
	case *kms.MasterKey:
		return r.aws(ctx, *key)
	case *azkv.MasterKey:
		return r.azure(ctx, *key)
	case *gcpkms.MasterKey:
		if !r.listed[key.ResourceID] {
			return nil, errNotListed
		}
		return key.DecryptContext(ctx)
	}
	return nil, errOtherKind
}

func (r *remoteKeys) vault(ctx context.Context, key hcvault.MasterKey) ([]byte, error) {
	key.VaultAddress = strings.TrimSuffix(key.VaultAddress, "/")
	if !r.listed[key.ToString()] {
		return nil, errNotListed
	}
	if r.vaultTokenFile != "" {
		token, err := tokenfile.Read(r.vaultTokenFile)
		if err != nil {
			return nil, fmt.Errorf("reading the Vault token: %w", err)
		}
		hcvault.Token(token).ApplyToMasterKey(&key)
	}
	return key.DecryptContext(ctx)
}

func (r *remoteKeys) aws(ctx context.Context, key kms.MasterKey) ([]byte, error) {
	key.AwsProfile = "" // it names the author's credentials, and must not choose among the operator's
	if !r.listed[identityOf(&key)] {
		return nil, errNotListed
	}
	return key.DecryptContext(ctx)
}

func (r *remoteKeys) azure(ctx context.Context, key azkv.MasterKey) ([]byte, error) {
	anyVersion := strings.TrimSuffix(key.VaultURL, "/") + "/keys/" + key.Name
	listed := r.listed[anyVersion] || r.listed[anyVersion+"/"+key.Version]
	if !listed || strings.ContainsAny(key.Name+key.Version, "./") {
		return nil, errNotListed
	}
	r.prepareAzure(&key)
	return key.DecryptContext(ctx)
}
