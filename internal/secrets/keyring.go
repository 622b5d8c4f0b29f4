package secrets

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/keys"
	"github.com/getsops/sops/v3/shamir"
	"golang.org/x/sync/singleflight"

	"kedge/internal/sized"
)

// cacheBytes holds some ten thousand files of the usual size.
const cacheBytes = 16 << 20

// fileID is all that a decrypted file depends on.
type fileID struct {
	sum       [sha256.Size]byte
	extension string
}

// Options name every key that a Keyring may use.
type Options struct {
	// KeyFiles are files, or folders of files, with age, SSH or PGP private keys. Changes are picked up.
	KeyFiles []string
	// AgeKeys holds age keys as text.
	AgeKeys string
	// RemoteKeys are the Vault, AWS, GCP and Azure keys that files may name, written as for sops.
	RemoteKeys []string
	// VaultTokenFile is read for each request. Without it, Vault's usual environment applies.
	VaultTokenFile string
}

// Keyring decrypts files, each content once while it is cached. It is safe for concurrent use.
type Keyring struct {
	local   *localKeys
	remote  *remoteKeys
	cache   *sized.Cache[fileID, *Document]
	flights singleflight.Group
}

// NewKeyring checks the options. Keys are first read when a file needs them.
func NewKeyring(options Options) (*Keyring, error) {
	remote, err := newRemoteKeys(options.RemoteKeys, options.VaultTokenFile)
	if err != nil {
		return nil, err
	}
	return &Keyring{local: &localKeys{paths: options.KeyFiles, inline: options.AgeKeys}, remote: remote, cache: sized.New[fileID, *Document](cacheBytes)}, nil
}

// Decrypt decrypts and verifies the file with that name, which is used in errors and tells the format.
// No error shows plaintext.
func (k *Keyring) Decrypt(ctx context.Context, name string, data []byte) (*Document, error) {
	id := fileID{sha256.Sum256(data), path.Ext(name)}
	if document, ok := k.cache.Get(id); ok {
		return document, nil
	}
	// Releases that share a file share the work, which the first one's cancellation must not end.
	flight := k.flights.DoChan(name+string(id.sum[:]), func() (any, error) {
		return k.decryptOnce(context.WithoutCancel(ctx), id, name, data)
	})
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case result := <-flight:
		document, _ := result.Val.(*Document)
		return document, result.Err
	}
}

func (k *Keyring) decryptOnce(ctx context.Context, id fileID, name string, data []byte) (*Document, error) {
	if document, ok := k.cache.Get(id); ok {
		return document, nil
	}
	f, err := parse(name, data)
	if err != nil {
		return nil, err
	}
	dataKey, err := k.dataKey(ctx, f)
	if err != nil {
		return nil, err
	}
	document, err := f.decrypt(dataKey)
	if err == nil {
		k.cache.Add(id, document, document.size())
	}
	return document, err
}

// dataKey recovers the key of the file's values from as many key groups as it demands.
func (k *Keyring) dataKey(ctx context.Context, f *file) ([]byte, error) {
	groups := f.tree.Metadata.KeyGroups
	needed := len(groups)
	if threshold := f.tree.Metadata.ShamirThreshold; threshold > 1 {
		needed = min(needed, threshold)
	}
	var shares [][]byte
	var reasons []string
	for _, group := range groups {
		share, why := k.share(ctx, group)
		if reasons = append(reasons, why...); share != nil {
			shares = append(shares, share)
		}
		if len(shares) == needed {
			return f.combine(shares)
		}
	}
	problem := "no key decrypts the file"
	if needed > 1 {
		problem = fmt.Sprintf("the file needs %d of its key groups and %d can be decrypted", needed, len(shares))
	}
	// Temporary, because a key can arrive or its service return without a commit.
	return nil, f.errorf(0, "%s: %s", problem, strings.Join(reasons, "; ")).Retry().
		WithHint("give kedge one of these keys (SOPS_AGE_KEY_FILE, --sops-key-file, --sops-remote-key), " +
			"or add kedge's key to .sops.yaml and run sops updatekeys")
}

func (f *file) combine(shares [][]byte) ([]byte, error) {
	if len(shares) == 1 {
		return shares[0], nil
	}
	dataKey, err := shamir.Combine(shares)
	if err != nil {
		return nil, f.damaged(0, "the key groups don't belong together")
	}
	return dataKey, nil
}

// errOtherKind says that a key is for another part of the Keyring.
var errOtherKind = errors.New("this kind of key isn't supported")

// share decrypts a group's part of the data key, or says for each key why not. Local keys go first: they cost no request.
func (k *Keyring) share(ctx context.Context, group sops.KeyGroup) (share []byte, reasons []string) {
	failed := func(key keys.MasterKey, err error) {
		reasons = append(reasons, fmt.Sprintf("%s key %s: %s", key.TypeToIdentifier(), identityOf(key), strings.Join(strings.Fields(err.Error()), " ")))
	}
	var others sops.KeyGroup
	for _, key := range group {
		switch share, err := k.local.decrypt(key); {
		case err == nil:
			return share, nil
		case errors.Is(err, errOtherKind):
			others = append(others, key)
		default:
			failed(key, err)
		}
	}
	for _, key := range others {
		share, err := k.remote.decrypt(ctx, key)
		if err == nil {
			return share, nil
		}
		failed(key, err)
	}
	return nil, reasons
}
