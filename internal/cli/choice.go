package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// choice is the value of a flag that takes one of a few words.
type choice struct {
	value   *string
	allowed []string
}

// addChoice adds such a flag, with completion, to one of cmd's flag sets. The first word is the default.
func addChoice(cmd *cobra.Command, flags *pflag.FlagSet, value *string, name, short, usage string, allowed ...string) {
	*value = allowed[0]
	flags.VarP(choice{value, allowed}, name, short, usage+": "+strings.Join(allowed, ", "))
	// This fails only for a flag that is missing or has a completion already.
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
}

func (c choice) String() string { return *c.value }

func (c choice) Type() string { return "string" }

func (c choice) Set(word string) error {
	if !slices.Contains(c.allowed, word) {
		return fmt.Errorf("must be one of %s", strings.Join(c.allowed, ", "))
	}
	*c.value = word
	return nil
}
