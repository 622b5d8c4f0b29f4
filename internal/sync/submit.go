package sync

import (
	"reflect"
	"slices"
	gosync "sync"
	"time"

	"kedge/internal/apply"
	"kedge/internal/environment"
	"kedge/internal/manifest"
	"kedge/internal/revision"
)

// Options modify a submission.
type Options struct {
	// Only is the one folder that Force and Retry apply to and that the pass waits for.
	Only string
	// Force renders anew and makes a revision even if the inputs are the same.
	Force bool
	// Retry takes up now the failures that would be retried later.
	Retry bool
	// Confirmed lifts the deletion brake for a release.
	Confirmed func(folder string) bool
	// Held keeps a release from getting a new revision and from being uninstalled.
	Held func(folder string) bool
}

// presence is whether Git wants a release.
type presence int

const (
	unheardOf presence = iota // nothing has been submitted yet
	present
	absent
)

// order is what the last submission asks of one release.
type order struct {
	presence presence
	release  *environment.Release
	round    *round
	// dependsOn holds the release's dependencies by their names in the cluster.
	dependsOn []revision.Key
	held      bool
	// braked says why the release may be neither uninstalled nor replaced.
	braked error
}

// round is what the releases share for one submission.
type round struct {
	commit string
	began  time.Time
	census *apply.Census
	// wanted holds the objects of the releases that change, and is filled when first needed.
	wantedOnce gosync.Once
	wanted     map[manifest.ID][]revision.Key
}

func (e *Engine) newRound(commit string) *round {
	return &round{commit: commit, began: time.Now(), census: apply.NewCensus(e.Cluster, e.ID)}
}

// Submit makes an environment the desired state, and returns at once. Only the
// releases whose files or settings differ from the last submission do any work.
func (e *Engine) Submit(env *environment.Environment, options Options) *Pass {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	commit := env.Repository.Snapshot.Commit().Hash
	newCommit := commit != e.round.commit
	e.round = e.newRound(commit)
	orders, brake := e.orders(env, options)
	pass := &Pass{engine: e}
	for u, next := range orders {
		inScope := options.Only == "" || options.Only == u.folderIn(next)
		u.receive(next, inScope && options.Force, inScope && (options.Retry || options.Force), newCommit)
		if inScope && !u.passive() {
			pass.units = append(pass.units, u)
			if next.braked != nil {
				pass.brake = brake
			}
		}
	}
	e.actLocked()
	return pass
}

// receive stores an order, and sets the unit to work if it asks for anything new.
func (u *unit) receive(next order, force, retry, newCommit bool) {
	last := u.shared.order
	u.shared.order = next
	u.shared.folder = u.folderIn(next)
	touched := next.presence != last.presence
	if !touched && next.presence == present && newCommit {
		touched = u.shared.reads == nil || next.release.Err != nil || !u.shared.reads.Unchanged(next.release)
	}
	changed := touched || next.held != last.held || !sameError(next.braked, last.braked) || !slices.Equal(next.dependsOn, last.dependsOn) ||
		next.presence == present && (next.release.Folder != last.release.Folder || !reflect.DeepEqual(next.release.Settings, last.release.Settings))
	// Any commit may end a conflict with another release.
	reconsider := retry || newCommit && u.shared.refused
	u.shared.touched = u.shared.touched || touched || force
	u.shared.ordered = u.shared.ordered || changed || force
	u.shared.force = u.shared.force || force
	u.shared.retry = u.shared.retry || retry
	u.shared.reconsider = u.shared.reconsider || reconsider
	if changed || force || reconsider {
		u.unsettle()
	}
}

func (u *unit) folderIn(next order) string {
	if next.release != nil {
		return next.release.Folder
	}
	return u.shared.folder
}

func sameError(a, b error) bool {
	return (a == nil) == (b == nil) && (a == nil || a.Error() == b.Error())
}
