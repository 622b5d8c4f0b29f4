package promote_test

import (
	"testing"

	"kedge/internal/promote"
	"kedge/internal/testbed/gittest"
)

func (s *shop) rollBack(request promote.Rollback, changes ...string) *promote.Plan {
	s.Helper()
	request.Target = web
	plan, err := planner.Rollback(s.Context(), s.head(), &request)
	s.check(err)
	s.apply(plan, changes...)
	return plan
}

func (s *shop) rollBackFails(request promote.Rollback, want ...string) {
	s.Helper()
	request.Target = web
	_, err := planner.Rollback(s.Context(), s.head(), &request)
	s.says(err, want...)
}

// onBranch does work on a new branch and brings it to main with the flag of git merge.
func (s *shop) onBranch(how, message string, work func()) {
	s.Git("switch", "--quiet", "--force-create", "topic")
	work()
	s.Git("switch", "--quiet", "main")
	s.Commit("Meanwhile", nil)
	s.Git("merge", "--quiet", "--no-commit", how, "topic")
	s.Commit(message, nil)
}

func TestRollbackRestoresOneReleaseAndGoesFurtherEachTime(t *testing.T) {
	s := newShop(t)
	s.Commit("Two", files{webValues: "v: 2\n"})
	s.Commit("Three, for both", files{webValues: "v: 3\n", apiValues: "v: 3\n", "environments/prod/web/version.yaml": "tag: x\n"})
	s.Commit("Later", files{webValues: "v: 3 # a comment\n", apiValues: "v: 4\n", webRelease: localChart + "timeout: 9m\n", "environments/prod/web/README.md": "x"})

	plan := s.rollBack(promote.Rollback{}, webValues, "environments/prod/web/version.yaml")
	s.has(webValues, "v: 2\n")
	s.says(plan.Change.Message(), "values.yaml v: 3 -> 2", "\nKedge-Rollback: prod/web\n")
	s.Commit("Five", files{webValues: "v: 5\n"})
	s.rollBack(promote.Rollback{}, webValues)
	s.has(webValues, "v: 2\n")
	s.rollBack(promote.Rollback{}, webValues)
	s.has(webValues, "v: 1\n")
	s.rollBackFails(promote.Rollback{}, "no earlier chart and values")
}

func TestRollbackSeesThroughMergesAndSquashes(t *testing.T) {
	for _, how := range []string{"--no-ff", "--squash"} {
		t.Run(how, func(t *testing.T) {
			s := newShop(t)
			s.Commit("Two", files{webValues: "v: 2\n"})
			s.onBranch(how, "Merge", func() {
				s.Commit("Never deployed", files{webValues: "v: 3\n"})
				s.Commit("Four", files{webValues: "v: 4\n"})
			})
			plan, err := planner.Rollback(t.Context(), s.head(), &promote.Rollback{Target: web})
			s.check(err)
			message := map[string]string{"--no-ff": "Merge branch 'topic'", "--squash": plan.Change.Subject + " (#7)"}[how]
			s.onBranch(how, message, func() { s.apply(plan, webValues) })
			s.has(webValues, "v: 2\n")
			s.rollBack(promote.Rollback{}, webValues)
			s.has(webValues, "v: 1\n")
		})
	}
}

func TestTheTrailerAloneMarksARollback(t *testing.T) {
	s := newShop(t)
	s.Commit("Two", files{webValues: "v: 2\n"})
	s.Commit("Three", files{webValues: "v: 3\n"})
	s.Commit("Mend prod (#7)\n\nKedge-Rollback: prod/web", files{webValues: "v: 2\n"})
	s.rollBack(promote.Rollback{}, webValues)
	s.has(webValues, "v: 1\n")

	s.Commit("A new fix, past the window\n\nKedge-Rollback: prod", files{webValues: "v: 4\n"})
	s.rollBack(promote.Rollback{}, webValues)
	s.has(webValues, "v: 1\n")
}

func TestRollingBackAGitRevertSaysSo(t *testing.T) {
	s := newShop(t)
	s.Commit("Two", files{webValues: "v: 2\n"})
	s.Git("revert", "--no-edit", "HEAD")
	s.says(s.rollBack(promote.Rollback{}, webValues).Warnings, "is a git revert")
	s.has(webValues, "v: 2\n")
}

func TestRollbackOfARemovedReleaseNamesTheCommit(t *testing.T) {
	s := newShop(t)
	removal := s.Commit("Remove", files{webRelease: gittest.Deleted, webValues: gittest.Deleted})
	s.rollBackFails(promote.Rollback{}, "removed by commit "+removal[:12])
}

func TestASharedChangeIsUndoneByPin(t *testing.T) {
	s := newShop(t)
	second := s.Commit("Two", files{webValues: "v: 2\n"})
	s.Commit("Go green", files{baseValues: "colour: green\n"})
	plan := s.rollBack(promote.Rollback{}, webRelease)
	s.has(webRelease, localChart+"pin: "+second+"\n")
	s.says(plan.Warnings, "is now pinned", baseValues)

	s.Commit("Held back", files{baseValues: "colour: red\n"})
	s.rollBack(promote.Rollback{}, webValues)
	s.has(webValues, "v: 1\n")
}

func TestACommentInASharedFileSetsNoPin(t *testing.T) {
	s := newShop(t)
	s.Commit("Two", files{webValues: "v: 2\n"})
	s.Commit("Explain", files{baseValues: "colour: blue # the brand's\n"})
	s.rollBack(promote.Rollback{}, webValues)
}

func TestSettingsAndSecretsStayUnlessAskedFor(t *testing.T) {
	s := newShop(t)
	good := s.Commit("Add a secret", files{webSecrets: sopsFile("AAAA")})
	bad := files{webValues: "v: 2\n", webSecrets: sopsFile("BBBB"), webRelease: localChart + "timeout: 1m\npatches:\n- patch: '[]'\n  target: {kind: Pod}\n"}
	s.Commit("Change all", bad)
	plan := s.rollBack(promote.Rollback{}, webRelease, webValues)
	s.has(webRelease, localChart+"timeout: 1m\n")
	s.says(plan.Warnings, "secrets.yaml has changed since and stays")

	plan = s.rollBack(promote.Rollback{To: good, Scope: promote.Scope{Settings: true, Secrets: true}}, webRelease, webSecrets)
	s.has(webRelease, localChart)
	s.has(webSecrets, sopsFile("AAAA"))
	s.says(plan.Change.Body, "  secrets.yaml]")
}

func TestRollbackPassesOverWhatNeverRendered(t *testing.T) {
	s := newShop(t)
	s.Commit("Lose the value", files{webValues: "w: 1\n"})
	s.Commit("Break the values", files{webValues: "v: [\n"})
	s.Commit("Break release.yaml", files{webRelease: "chart: {\n"})
	plan := s.rollBack(promote.Rollback{}, webRelease, webValues)
	s.has(webValues, "v: 1\n")
	s.says(plan.Warnings, "passing over")
}

func TestRollbackLeavesAFileThatTheEnvironmentShares(t *testing.T) {
	s := newShop(t)
	s.Commit("Share", files{webRelease: localChart + "values: [../common.yaml]\n", webValues: gittest.Deleted, "environments/prod/common.yaml": "v: 1\n"})
	s.Commit("Two", files{"environments/prod/common.yaml": "v: 2\n"})
	s.rollBackFails(promote.Rollback{}, "environments/prod/common.yaml", "no pin covers it")
}

func TestRollbackWarnsOfHooksAndCRDs(t *testing.T) {
	s := newShop(t)
	s.Commit("Add a migration", files{
		"charts/app/templates/job.yaml": "{apiVersion: batch/v1, kind: Job, metadata: {name: migrate, annotations: {helm.sh/hook: pre-upgrade}}}",
		"charts/app/crds/widget.yaml":   "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}}",
	})
	s.says(s.rollBack(promote.Rollback{}, webRelease).Warnings, "Job migrate", "widgets.example.com")
}

func TestRollbackToACommit(t *testing.T) {
	s := newShop(t)
	s.Commit("Two", files{webValues: "v: 2\n"})
	s.Git("switch", "--quiet", "--create", "aside")
	aside := s.Commit("Aside", files{webValues: "v: 9\n"})
	s.Git("switch", "--quiet", "main")
	s.Commit("Three", files{webValues: "v: 3\n"})
	s.rollBackFails(promote.Rollback{To: aside}, "not in this branch's history")
	s.rollBack(promote.Rollback{To: s.first[:8]}, webValues)
	s.has(webValues, "v: 1\n")
	plan, err := planner.Rollback(t.Context(), s.head(), &promote.Rollback{Target: web, To: s.first})
	s.check(err)
	s.says(plan.Summary, "nothing to roll back")
}

func TestTwoRollbacksAtOnceAreOneStep(t *testing.T) {
	s := newShop(t)
	s.Commit("Two", files{webValues: "v: 2\n"})
	s.Commit("Three", files{webValues: "v: 3\n"})
	request := &promote.Rollback{Target: web}
	_, err := planner.Rollback(t.Context(), s.head(), request)
	s.check(err)
	s.rollBack(promote.Rollback{}, webValues)
	_, err = planner.Rollback(t.Context(), s.head(), request)
	s.says(err, "someone else has just changed prod/web")
}
