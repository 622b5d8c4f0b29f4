package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/suspension"
)

type resumeResult struct {
	Lifted    suspension.List `json:"lifted"`
	Remaining suspension.List `json:"remaining"`
}

func newResumeCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume TARGET",
		Short: "End a suspension",
		Long: `End the suspension of an environment or a release. Git's state then returns.

A release that was suspended by itself stays so when its environment is resumed,
unless you pass --all.`,
		Example: "  kedge resume prod/db\n  kedge resume prod --all",
		Args:    cobra.ExactArgs(1),
	}
	records, out := addRecordFlags(cmd), a.addOutputFlag(cmd, "text")
	all := cmd.Flags().Bool("all", false, "with an environment, also resume its releases")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		target, err := environment.ParseTarget(args[0])
		if err != nil {
			return err
		}
		repo, done := records.tryRepository(cmd.Context(), a, commitsOnly)
		defer done()
		store, err := records.store(cmd.Context(), repo, target.Environment)
		if err != nil {
			return err
		}
		var result resumeResult
		err = store.ChangeSuspensions(cmd.Context(), func(l suspension.List) (suspension.List, error) {
			result, err = lift(l, target, *all)
			return result.Remaining, err
		})
		if err != nil {
			return err
		}
		return out.printText(result, result.describe(target))
	}
	return cmd
}

// lift fails where the user would wrongly take the target for resumed.
func lift(list suspension.List, target environment.Target, all bool) (resumeResult, error) {
	result := resumeResult{Lifted: suspension.List{}, Remaining: suspension.List{}}
	for _, s := range list {
		if s.Release == target.Release || all && target.Release == "" {
			result.Lifted = append(result.Lifted, s)
		} else {
			result.Remaining = append(result.Remaining, s)
		}
	}
	if len(result.Lifted) > 0 || len(list) == 0 {
		return result, nil
	}
	if s, found := list.Find(""); found {
		return result, failure.New("", "the whole of %s is %s", target.Environment, s).WithHint("kedge resume %s", target.Environment)
	}
	if target.Release == "" {
		return result, failure.New("", "%s is not suspended as a whole, but %s is %s", target, list[0].Target(target.Environment), list[0]).
			WithHint("name the release, or pass --all")
	}
	return result, nil
}

func (r resumeResult) describe(target environment.Target) string {
	text := ""
	for _, s := range r.Lifted {
		text += s.Target(target.Environment) + ": resumed\n"
	}
	if text == "" {
		text = target.String() + ": not suspended\n"
	}
	for _, s := range r.Remaining {
		text += fmt.Sprintf("%s: still %s\n", s.Target(target.Environment), s)
	}
	return text
}
