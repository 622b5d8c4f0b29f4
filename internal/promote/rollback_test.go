package promote_test

import (
	"fmt"
	"strings"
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

func TestRollbackLeavesFilesThatAreNoInputs(t *testing.T) {
	s := newShop(t)
	s.Commit("Two", files{webValues: "v: 2\n"})
	s.Commit("Write down how to run it", files{
		"environments/prod/web/OWNERS":           "shop-team\n",
		"environments/prod/web/tools/migrate.sh": "#!/bin/sh\n",
		"environments/prod/web/.yamllint.yaml":   "extends: relaxed\n",
		"environments/prod/web/diagram.png":      "version https://git-lfs.github.com/spec/v1\n",
	})
	s.rollBack(promote.Rollback{}, webValues)

	s.Commit("Misname a layer", files{"environments/prod/web/values.json": "{}", webValues: "v: 3\n"})
	s.rollBack(promote.Rollback{}, "environments/prod/web/values.json", webValues)
}

func TestRollbackGivesNoStateWithAnUnusedFile(t *testing.T) {
	s := newShop(t)
	const stray = "environments/prod/web/verison.yaml"
	s.Commit("Misspell", files{webValues: "v: 2\n", stray: "tag: x\n"})
	s.Commit("Mend", files{stray: gittest.Deleted, "environments/prod/web/version.yaml": "tag: x\n"})
	s.says(s.rollBack(promote.Rollback{}, webValues, "environments/prod/web/version.yaml").Warnings, "passing over")
	s.has(webValues, "v: 1\n")

	s.Commit("List the layers", files{webRelease: localChart + "values: [values.yaml]\n"})
	s.Commit("Add a secret", files{webRelease: localChart + "values: [values.yaml, secrets.yaml]\n", webValues: "v: 2\n", webSecrets: sopsFile("AAAA")})
	s.rollBackFails(promote.Rollback{}, "secrets.yaml: nothing uses this file", "was not rolled back")
}

func TestRollbackRestoresAllOfAChartInTheReleasesFolder(t *testing.T) {
	s := newShop(t)
	const page = "environments/prod/web/chart/page.md"
	s.Commit("Own chart", files{
		webRelease: "chart: {path: chart}\n", page: "one",
		"environments/prod/web/chart/Chart.yaml": "apiVersion: v2\nname: own\nversion: 1.0.0\n",
	})
	s.Commit("Two", files{page: "two"})
	s.rollBack(promote.Rollback{}, page)
}

func TestAPlainManifestNamedSecretsIsRolledBack(t *testing.T) {
	s := newShop(t)
	const manifest, text = "environments/prod/web/secrets.yaml", "{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: %s}}\n"
	s.Commit("Use manifests", files{webRelease: "manifests: .\n", webValues: gittest.Deleted, manifest: fmt.Sprintf(text, "one")})
	s.Commit("Two", files{manifest: fmt.Sprintf(text, "two"), "environments/prod/web/README.md": "x"})
	s.rollBack(promote.Rollback{}, manifest)
	s.has(manifest, fmt.Sprintf(text, "one"))
}

func TestRollbackPassesATimeWhenTheEnvironmentWasBroken(t *testing.T) {
	s := newShop(t)
	s.Commit("Two", files{webValues: "v: 2\n"})
	s.Commit("Mistype", files{prodConfig: "timout: 1m\n"})
	s.Commit("Mend", files{prodConfig: "timeout: 1m\n"})
	s.rollBack(promote.Rollback{}, webValues)
	s.has(webValues, "v: 1\n")
	s.rollBackFails(promote.Rollback{}, "no earlier chart and values")
}

func TestClustersThatComeAndGoAreNoChangeToRollBack(t *testing.T) {
	s := newShop(t)
	const us, ap = "environments/prod/web/values.us.yaml", "environments/prod/web/values.ap.yaml"
	s.Commit("List clusters", files{prodConfig: "clusters: {eu: {}, us: {}}\n"})
	s.Commit("Size us", files{us: "size: 2\n"})
	s.Commit("Two", files{webValues: "v: 2\n"})
	s.Commit("Trade us for ap", files{prodConfig: "clusters: {eu: {}, ap: {}}\n", us: gittest.Deleted, ap: "size: 3\n"})
	s.rollBack(promote.Rollback{}, webValues)
	s.has(webValues, "v: 1\n")
	s.rollBackFails(promote.Rollback{}, "no earlier chart and values")
}

func TestSecretsAskedForAfterARollbackCompleteThatStep(t *testing.T) {
	s := newShop(t)
	s.Commit("Two", files{webValues: "v: 2\n", webSecrets: sopsFile("AAAA")})
	s.Commit("Three", files{webValues: "v: 3\n", webSecrets: sopsFile("BBBB")})
	s.says(s.rollBack(promote.Rollback{}, webValues).Warnings, "--secrets restores it too")
	s.rollBack(promote.Rollback{Scope: promote.Scope{Secrets: true}}, webSecrets)
	s.has(webSecrets, sopsFile("AAAA"))
	s.rollBack(promote.Rollback{}, webValues)
	s.has(webValues, "v: 1\n")
}

func TestAnEncryptedBooleanIsRolledBackWithTheSecrets(t *testing.T) {
	s := newShop(t)
	flag := func(data string) string { return strings.Replace(sopsFile(data), "type:str", "type:bool", 1) }
	s.Commit("Off", files{webSecrets: flag("AAAA")})
	s.Commit("On", files{webSecrets: flag("BBBB")})
	s.rollBack(promote.Rollback{Scope: promote.Scope{Secrets: true}}, webSecrets)
	s.has(webSecrets, flag("AAAA"))
}

func TestARebasedRollbackStillCounts(t *testing.T) {
	s := newShop(t)
	s.Commit("Two", files{webValues: "v: 2\n"})
	s.Commit("Three", files{webValues: "v: 3\n"})
	s.Commit("Roll back prod/web to 0123456789ab\n\nKedge-Rollback: prod/web", files{webValues: "v: 2\n"})
	s.rollBack(promote.Rollback{}, webValues)
	s.has(webValues, "v: 1\n")
}

func TestRollbackNamesTheReleasesThatReadItsFiles(t *testing.T) {
	s := newShop(t)
	s.Commit("Share", files{"environments/prod/api/release.yaml": localChart + "values: [values.yaml, ../web/values.yaml]\n"})
	s.Commit("Two", files{webValues: "v: 2\n"})
	s.says(s.rollBack(promote.Rollback{}, webValues).Warnings, "prod/api changes too, for it reads "+webValues)
}

func TestAFileWithoutAFinalLineBreakTakesAPin(t *testing.T) {
	s := newShop(t)
	s.Commit("Patch", files{webRelease: localChart + "patches:\n- target: {kind: Pod}\n  patch: |\n    []"})
	s.Commit("Go green", files{baseValues: "colour: green\n"})
	s.says(s.rollBack(promote.Rollback{}, webRelease).Warnings, "is now pinned")
}

func TestRollbackFollowsAFolderThatMoved(t *testing.T) {
	s := newShop(t)
	move := func(from, to string) {
		s.Git("mv", "environments/prod/"+from, "environments/prod/"+to)
		s.Git("mv", "base/"+from, "base/"+to)
		s.Commit("Move", nil)
	}
	s.Commit("Name it", files{webRelease: localChart + "name: shop\n"})
	move("web", "old")
	s.Commit("Go green", files{"base/old/values.yaml": "colour: green\n"})
	s.Commit("Two", files{"environments/prod/old/values.yaml": "v: 2\n", "environments/prod/old/version.yaml": "tag: x\n"})
	move("old", "web")

	s.rollBack(promote.Rollback{}, webValues, "environments/prod/web/version.yaml")
	s.has(webValues, "v: 1\n")
	s.rollBackFails(promote.Rollback{}, "prod/web was prod/old at commit")
}

func TestAChartThatMovedIsNoChangeToRollBack(t *testing.T) {
	s := newShop(t)
	s.Commit("Two", files{webValues: "v: 2\n"})
	s.Git("mv", "charts/app", "charts/web")
	s.Commit("Move the chart", files{webRelease: "chart: {path: /charts/web}\n"})
	s.rollBack(promote.Rollback{}, webRelease, webValues)
	s.has(webValues, "v: 1\n")
	s.has(webRelease, localChart+"pin: "+s.first+"\n")
}

func TestRollbackSeesASharedChangeFromBeforeThePin(t *testing.T) {
	s := newShop(t)
	second := s.Commit("Two", files{webValues: "v: 2\n"})
	green := s.Commit("Go green", files{baseValues: "colour: green\n"})
	s.Commit("Pin", files{webRelease: localChart + "pin: " + green + "\n"})
	s.rollBack(promote.Rollback{}, webRelease)
	s.has(webRelease, localChart+"pin: "+second+"\n")
}

func TestRollbackKeepsToTheRemotesLineAfterAPull(t *testing.T) {
	for _, subject := range []string{"Merge branch 'main' of host:shop/deploy", "Merge remote-tracking branch 'origin/live' into live"} {
		t.Run(subject, func(t *testing.T) {
			s := newShop(t)
			s.onBranch("--no-ff", subject, func() {
				s.Commit("Two", files{webValues: "v: 2\n"})
				s.Commit("Three", files{webValues: "v: 3\n"})
			})
			s.rollBack(promote.Rollback{}, webValues)
			s.has(webValues, "v: 2\n")
		})
	}
}

func TestRollbackRestoresAReleaseFileThatCannotBeEditedInPlace(t *testing.T) {
	s := newShop(t)
	const patches = localChart + "patches:\n- {target: &all {kind: %s}, patch: '[]'}\n- {target: *all, patch: '[]'}\n"
	s.Commit("Patch", files{webRelease: fmt.Sprintf(patches, "Pod")})
	s.Commit("Retarget", files{webRelease: fmt.Sprintf(patches, "Job") + "timeout: 1m\n"})
	s.rollBack(promote.Rollback{}, webRelease)
	want := fmt.Sprintf(patches, "Pod") + "timeout: 1m\n"
	s.has(webRelease, want)

	s.Commit("Lose it all", files{webRelease: ""})
	s.rollBack(promote.Rollback{}, webRelease)
	s.has(webRelease, want)
}
