package agent

import (
	"slices"

	"kedge/internal/environment"
	"kedge/internal/gitsource"
	"kedge/internal/inputs"
	"kedge/internal/sync"
	"kedge/internal/trailer"
)

// grants is what the trailers of recent commits allow: a test of a folder for each trailer.
// A trailer speaks for a release as it was when the trailer reached the branch, and for no later change.
type grants struct{ confirm, rollback []func(folder string) bool }

func (g grants) empty() bool { return len(g.confirm)+len(g.rollback) == 0 }

func (g grants) confirms(folder string) bool { return anyGrants(g.confirm, folder) }

func (g grants) passes(folder string) bool { return anyGrants(g.rollback, folder) }

func anyGrants(tests []func(string) bool, folder string) bool {
	return slices.ContainsFunc(tests, func(test func(string) bool) bool { return test(folder) })
}

// stillNeeded reports whether a release has yet to make use of a grant.
func (g grants) stillNeeded(s sync.Status) bool {
	return (s.State == sync.Held || s.State == sync.Suspended) && g.confirms(s.Release) || !isDone(s) && g.passes(s.Release)
}

// readTrailers reads the commits whose trailers have not had their effect. An open window needs no pass.
func (t *term) readTrailers(env *environment.Environment, open bool) grants {
	var g grants
	head := env.Repository.Snapshot
	commits := recentCommits(head, t.ledger.Summary().TrailersAfter)
	for _, commit := range commits {
		confirm, rollback := trailer.Read(commit, trailer.ConfirmDelete, t.name), trailer.Read(commit, trailer.Rollback, t.name)
		if open {
			rollback = nil
		}
		if confirm == nil && rollback == nil {
			continue
		}
		then, err := t.environmentAt(env, arrival(head, commits, commit.Hash))
		if err != nil {
			t.log.Warn("a commit's trailer is ignored", "commit", commit.Hash, "error", err)
			continue
		}
		before, now := environment.ByFolder(then.Releases), environment.ByFolder(env.Releases)
		if confirm != nil {
			g.confirm = append(g.confirm, func(folder string) bool { return confirm.Cover(folder) && samePlace(before[folder], now[folder]) })
		}
		if rollback != nil {
			changed := map[string]bool{}
			for folder, release := range now {
				changed[folder] = rollback.Cover(folder) && !t.sameInputs(before[folder], release)
			}
			g.rollback = append(g.rollback, func(folder string) bool {
				return rollback.Cover(folder) && !changed[folder] && samePlace(before[folder], now[folder])
			})
		}
	}
	return g
}

// recentCommits returns those after a commit or, if that is not known, those that the head brought.
func recentCommits(head *gitsource.Snapshot, after string) []gitsource.Commit {
	tip := head.Commit()
	if after == tip.Hash {
		return nil
	}
	for _, base := range append([]string{after}, tip.Parents...) {
		if base == "" {
			continue
		}
		if commits, err := head.Since(base); err == nil {
			return commits
		}
	}
	return []gitsource.Commit{tip}
}

// arrival returns the commit on the branch itself that brought hash: that very commit, or a merge.
func arrival(head *gitsource.Snapshot, commits []gitsource.Commit, hash string) *gitsource.Snapshot {
	recent := map[string]bool{}
	for _, c := range commits {
		recent[c.Hash] = true
	}
	for {
		c := head.Commit()
		if c.Hash == hash || len(c.Parents) == 0 || !recent[c.Parents[0]] {
			return head
		}
		parent, err := head.At(c.Parents[0])
		if err != nil {
			return head
		}
		if len(c.Parents) > 1 {
			if contains, _ := parent.Contains(hash); !contains { // unreadable history counts as not containing it
				return head
			}
		}
		head = parent
	}
}

func (t *term) environmentAt(env *environment.Environment, snapshot *gitsource.Snapshot) (*environment.Environment, error) {
	if snapshot == env.Repository.Snapshot {
		return env, nil
	}
	return t.loader.Load(environment.Repository{Snapshot: snapshot, Root: t.Root}, t.name, t.Cluster)
}

// samePlace takes nil for a release that is not there.
func samePlace(a, b *environment.Release) bool {
	return a == b || a != nil && b != nil && a.Namespace == b.Namespace && a.Name == b.Name
}

// sameInputs compares with the masker left alone, which must keep the secrets of the present commit.
func (t *term) sameInputs(then, now *environment.Release) bool {
	if then == now || then == nil {
		return then == now
	}
	resolver := inputs.Resolver{Charts: t.Inputs.Charts, Keys: t.Inputs.Keys, Renderer: t.Inputs.Renderer}
	resolved, err := resolver.Resolve(t.ctx, then)
	return err == nil && resolved.Reads.Unchanged(now)
}
