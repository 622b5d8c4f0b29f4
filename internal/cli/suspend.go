package cli

import (
	"context"
	"errors"
	"fmt"
	"os/user"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authenticationclient "k8s.io/client-go/kubernetes/typed/authentication/v1"

	"kedge/internal/environment"
	"kedge/internal/state"
	"kedge/internal/suspension"
	"kedge/internal/sync"
)

func newSuspendCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "suspend TARGET --reason TEXT",
		Short: "Stop sync and drift repair for an environment or a release",
		Long: `Stop sync and drift repair, so that you can work in the cluster by hand.

The suspension is kept in the cluster with your name and reason, and shows in
status and in reports. When it ends, Git's state returns.`,
		Example: `  kedge suspend prod/db --reason "restoring a backup" --for 2h
  kedge suspend prod --reason "sales weekend" --until 2030-12-02T08:00:00Z`,
		Args: cobra.ExactArgs(1),
	}
	records, out := addRecordFlags(cmd), a.addOutputFlag(cmd, "text")
	reason := cmd.Flags().String("reason", "", "why; required")
	length := cmd.Flags().Duration("for", 0, "resume by itself after this long")
	until := cmd.Flags().String("until", "", "resume by itself at this `time`, such as 2030-12-02T08:00:00Z or, in local time, \"2030-12-02 08:00\"")
	cmd.MarkFlagsMutuallyExclusive("for", "until")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, now := cmd.Context(), time.Now()
		target, err := environment.ParseTarget(args[0])
		if err != nil {
			return err
		}
		s := suspension.Suspension{Release: target.Release, Reason: strings.TrimSpace(*reason), Since: now.UTC()}
		if s.Reason == "" || len(s.Reason) > suspension.MaxReason {
			return usageError(cmd, fmt.Errorf("give a --reason, of at most %d bytes", suspension.MaxReason))
		}
		if cmd.Flags().Changed("for") || cmd.Flags().Changed("until") {
			if s.Until, err = suspensionEnd(now, *length, *until); err != nil {
				return err
			}
		}
		store, err := suspendable(ctx, a, records, target)
		if err != nil {
			return err
		}
		s.By = whoAmI(ctx, records.kube)
		if err := store.ChangeSuspensions(ctx, func(l suspension.List) (suspension.List, error) { return l.With(s), nil }); err != nil {
			return err
		}
		return out.printText(s, fmt.Sprintf("%s: %s\n", target, s))
	}
	return cmd
}

func suspensionEnd(now time.Time, length time.Duration, until string) (time.Time, error) {
	end := now.Add(length)
	if until != "" {
		var err error
		for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04", time.DateOnly} {
			if end, err = time.ParseInLocation(layout, until, time.Local); err == nil {
				break
			}
		}
		if err != nil {
			return end, fmt.Errorf("--until %q is not a time such as 2030-12-02T08:00:00Z or \"2030-12-02 08:00\"; --for takes a length such as 2h", until)
		}
	}
	if !end.After(now) {
		return end, errors.New("the suspension would be over before it begins")
	}
	return end.UTC(), nil
}

// suspendable refuses a release that neither Git nor the cluster knows: a misspelt name would stop nothing.
func suspendable(ctx context.Context, a *app, f *recordFlags, target environment.Target) (*state.Store, error) {
	repo, done := f.tryRepository(ctx, a, commitsOnly)
	defer done()
	store, err := f.store(ctx, repo, target.Environment)
	if err != nil {
		return nil, err
	}
	record, err := store.Status(ctx)
	if err != nil {
		return nil, err
	}
	if record.Environment == "" {
		a.warn("%s", neverSynced(target.Environment))
	}
	if target.Release == "" || slices.ContainsFunc(record.Releases, func(s sync.Status) bool { return s.Release == target.Release }) {
		return store, nil
	}
	var env *environment.Environment
	if repo != nil {
		if all, err := environment.NewLoader().LoadAll(*repo, target.Environment); err == nil {
			env = all[0]
		}
	}
	if env == nil {
		return nil, unknownRelease(nil, target)
	}
	_, err = env.Release(target.Release)
	return store, err
}

// whoAmI is the name that the cluster knows the user by, or else the local one.
func whoAmI(ctx context.Context, kube *kubeFlags) string {
	if config, err := kube.config(); err == nil {
		if client, err := authenticationclient.NewForConfig(config); err == nil {
			if review, err := client.SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{}); err == nil {
				return review.Status.UserInfo.Username
			}
		}
	}
	if local, err := user.Current(); err == nil {
		return local.Username
	}
	return "unknown"
}
