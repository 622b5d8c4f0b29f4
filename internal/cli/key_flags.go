package cli

import (
	"os"

	"github.com/spf13/cobra"

	"kedge/internal/secrets"
)

// keyFlags name the keys that decrypt sops files.
type keyFlags struct{ options secrets.Options }

func addKeyFlags(cmd *cobra.Command) *keyFlags {
	f := &keyFlags{}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.options.KeyFiles, "sops-key-file", nil,
		"`file` or folder of age, SSH or PGP private keys, besides $SOPS_AGE_KEY_FILE and $SOPS_AGE_KEY; can be repeated")
	flags.StringSliceVar(&f.options.RemoteKeys, "sops-remote-key", nil,
		"`key` of Vault, AWS KMS, GCP KMS or Azure Key Vault that sops files may use, written as for sops; can be repeated")
	flags.StringVar(&f.options.VaultTokenFile, "vault-token-file", "", "`file` with the token for Vault or OpenBao (default: $VAULT_TOKEN)")
	return f
}

// keyring joins the keys of the flags and of the environment.
func (f *keyFlags) keyring() (*secrets.Keyring, error) {
	return secrets.NewKeyring(withKeysOfEnvironment(f.options))
}

func withKeysOfEnvironment(options secrets.Options) secrets.Options {
	options.AgeKeys = os.Getenv("SOPS_AGE_KEY")
	if file := os.Getenv("SOPS_AGE_KEY_FILE"); file != "" {
		options.KeyFiles = append([]string{file}, options.KeyFiles...)
	}
	return options
}
