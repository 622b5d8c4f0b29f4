package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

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
