package promote_test

import (
	"sync"
	"testing"

	"kedge/internal/gitwrite"
	"kedge/internal/promote"
)

func (s *shop) revert(bad, good string) *promote.Plan {
	writer := &gitwrite.Writer{Source: s.open(s.URL), Author: &gitwrite.Author{Name: "kedge", Email: "kedge@localhost"}}
	plan, _, err := planner.Revert(s.Context(), writer, promote.Failure{Target: web, Bad: bad, Good: good, Stage: "readiness"})
	if err != nil {
		s.Error(err)
		return &promote.Plan{}
	}
	return plan
}

func TestAgentsThatFailTogetherMakeOneRevert(t *testing.T) {
	s := newShop(t)
	bad := s.Commit("Two", files{webValues: "v: 2\n", apiValues: "v: 2\n"})
	later := s.Push("Another release", files{apiValues: "v: 3\n"})
	var agents sync.WaitGroup
	for _, seen := range []string{bad, bad, later} {
		agents.Go(func() { s.revert(seen, s.first) })
	}
	agents.Wait()
	s.says(s.revert(bad, s.first).Summary, "newer change")
	s.Pull()
	if got := s.Git("log", "--format=%an", "--name-only", later+".."); got != "kedge\n\n"+webValues {
		t.Fatal(got)
	}
	s.has(webValues, "v: 1\n")
}

func TestWhatIsNotReverted(t *testing.T) {
	for name, row := range map[string]struct {
		history func(s *shop) (bad, good string)
		want    string
	}{
		"a rollback": {func(s *shop) (string, string) {
			good := s.Commit("Two", files{webValues: "v: 2\n"})
			s.onBranch("--no-ff", "Merge", func() { s.rollBack(promote.Rollback{}, webValues) })
			return s.Commit("Explain", files{webValues: "v: 1 # again\n"}), good
		}, "itself a revert"},
		"a git revert": {func(s *shop) (string, string) {
			good := s.Commit("Two", files{webValues: "v: 2\n"})
			s.Git("revert", "--no-edit", good)
			return s.Git("rev-parse", "HEAD"), good
		}, "itself a revert"},
		"under a newer secret": {func(s *shop) (string, string) {
			bad := s.Commit("Two", files{webValues: "v: 2\n"})
			s.Commit("Mend", files{webSecrets: sopsFile("AAAA")})
			return bad, s.first
		}, "newer change"},
		"a second time after someone put it back": {func(s *shop) (string, string) {
			bad := s.Commit("Two", files{webValues: "v: 2\n"})
			s.rollBack(promote.Rollback{}, webValues)
			s.Commit("Two again", files{webValues: "v: 2\n"})
			return bad, s.first
		}, "newer change"},
		"a secret alone": {func(s *shop) (string, string) {
			good := s.Commit("Two", files{webValues: "v: 2\n"})
			return s.Commit("Rotate", files{webSecrets: sopsFile("AAAA")}), good
		}, "only settings or sops files"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			bad, good := row.history(s)
			s.Push("Elsewhere", nil)
			if plan := s.revert(bad, good); plan.Change != nil {
				t.Fatal(plan.Change.Message())
			} else {
				s.says(plan.Summary, row.want)
			}
		})
	}
}
