package cli

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var update = flag.Bool("update", false, "rewrite docs/commands.md")

func TestCommandReferenceIsCurrent(t *testing.T) {
	const path = "../../docs/commands.md"
	want := reference(newRootCommand(newApp(os.Stdout, os.Stderr)))
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(path)
	if diff := cmp.Diff(string(got), want); err != nil || diff != "" {
		t.Errorf("docs/commands.md is out of date; run make generate (%v)\n%s", err, diff)
	}
}

func TestEveryCommandShowsAnExample(t *testing.T) {
	for _, cmd := range newRootCommand(newApp(os.Stdout, os.Stderr)).Commands() {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
	}
}

// reference lists once, at the end, each flag that three or more commands have alike.
func reference(root *cobra.Command) string {
	commands := slices.DeleteFunc(slices.Clone(root.Commands()), func(cmd *cobra.Command) bool { return cmd.Hidden })
	uses := map[string]int{}
	for _, cmd := range commands {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { uses[flagRow(flag)]++ })
	}
	var page strings.Builder
	page.WriteString(referenceHead)
	for _, group := range root.Groups() {
		var links []string
		for _, cmd := range commands {
			if cmd.GroupID == group.ID {
				links = append(links, fmt.Sprintf("[%s](#kedge-%[1]s)", cmd.Name()))
			}
		}
		fmt.Fprintf(&page, "- %s %s\n", group.Title, strings.Join(links, ", "))
	}
	var shared []string
	root.PersistentFlags().VisitAll(func(flag *pflag.Flag) { shared = append(shared, flagRow(flag)) })
	for _, cmd := range commands {
		var own, names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if row := flagRow(flag); flag.Hidden {
				return
			} else if uses[row] < 3 || flag.Name == "output" {
				own = append(own, row)
			} else {
				shared, names = append(shared, row), append(names, "`--"+flag.Name+"`")
			}
		})
		writeCommand(&page, cmd, own, names)
	}
	slices.Sort(shared)
	fmt.Fprintf(&page, "\n## Shared flags\n\nEvery command takes `--log-format` and `--log-level`. Those that need no cluster pass over `--kubeconfig`,\n`--context` and `--state-namespace`, so that one alias serves all.\n\n%s%s", flagTableHead, strings.Join(slices.Compact(shared), ""))
	return page.String()
}

func writeCommand(page *strings.Builder, cmd *cobra.Command, ownRows, sharedNames []string) {
	about := cmd.Long
	if about == "" {
		about = cmd.Short + "."
	}
	examples := strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n")
	fmt.Fprintf(page, "\n## %s\n\n`kedge %s`\n\n%s\n\n```sh%s\n```\n", cmd.CommandPath(), cmd.Use, escapeTags(about), examples)
	if len(ownRows) > 0 {
		fmt.Fprintf(page, "\n%s%s", flagTableHead, strings.Join(ownRows, ""))
	}
	if len(sharedNames) > 0 {
		fmt.Fprintf(page, "\n[Shared flags](#shared-flags): %s\n", strings.Join(sharedNames, ", "))
	}
}

func flagRow(flag *pflag.Flag) string {
	kind, usage := pflag.UnquoteUsage(flag)
	name := strings.TrimSpace("--" + flag.Name + " " + kind)
	if flag.Shorthand != "" {
		name = "-" + flag.Shorthand + ", " + name
	}
	if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, flag.DefValue) {
		usage += " (default: " + flag.DefValue + ")"
	}
	cell := strings.NewReplacer("|", `\|`, "\n", " ").Replace
	return fmt.Sprintf("| `%s` | %s |\n", cell(name), cell(escapeTags(usage)))
}

var escapeTags = strings.NewReplacer("<", `\<`, "$", `\$`, "*", `\*`).Replace

const flagTableHead = "| Flag | Meaning |\n|---|---|\n"

const referenceHead = "# Commands\n\n<!-- Written by make generate from the commands' help. Edit that instead. -->\n\n" +
	"A target is an environment (`prod`) or one of its releases (`prod/web`). Results go to standard output,\n" +
	"progress and logs to standard error. `diff` and `drift` exit 0 for no difference, 1 for a difference and\n" +
	"2 for an error; the others exit 0 or 1. `kedge completion --help` sets up completion for your shell.\n\n"
