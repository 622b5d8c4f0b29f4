package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"kedge/internal/failure"
)

// usageError adds the way to call cmd to an error in its flags or arguments.
func usageError(cmd *cobra.Command, err error) error {
	return (&failure.Error{Err: err}).WithHint("usage is %q; see %s --help", cmd.UseLine(), cmd.CommandPath())
}

// namingArguments turns cobra's count of the arguments into the one that is missing or too many.
func namingArguments(validate cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if validate(cmd, args) == nil {
			return nil
		}
		positional, _, _ := strings.Cut(cmd.Use, " --")
		names := strings.Fields(positional)[1:]
		var problem string
		if len(args) > len(names) {
			problem = fmt.Sprintf("unexpected argument %q", args[len(names)])
		} else {
			problem = "missing " + strings.TrimSuffix(names[len(args)], "...")
		}
		if strings.Contains(positional, "TARGET") {
			problem += "; a target is ENV or ENV/RELEASE"
		}
		return usageError(cmd, errors.New(problem))
	}
}

// accessFlags are the prefixes of flags that are set up once, and would bury those that a person types.
var accessFlags = []string{"cache-", "chart-ca", "chart-credentials", "chart-keyring", "forge", "git-", "render-", "sops-key", "sops-remote", "vault-"}

// groupFlagsInHelp lists the access flags under a heading of their own.
func groupFlagsInHelp(root *cobra.Command) {
	cobra.AddTemplateFunc("grouped", func(all *pflag.FlagSet) string {
		var common, access pflag.FlagSet
		all.VisitAll(func(flag *pflag.Flag) {
			if slices.ContainsFunc(accessFlags, func(prefix string) bool { return strings.HasPrefix(flag.Name, prefix) }) {
				access.AddFlag(flag)
			} else {
				common.AddFlag(flag)
			}
		})
		if !access.HasFlags() {
			return common.FlagUsages()
		}
		return common.FlagUsages() + "\nCredentials, caches and limits:\n" + access.FlagUsages()
	})
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), ".LocalFlags.FlagUsages", "grouped .LocalFlags", 1))
}
