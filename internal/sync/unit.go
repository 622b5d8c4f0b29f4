package sync

import (
	"log/slog"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"kedge/internal/drift"
	"kedge/internal/inputs"
	"kedge/internal/ownership"
	"kedge/internal/revision"
)

// unit is one release. Apart from shared, its fields belong to the one goroutine that works on it.
type unit struct {
	engine *Engine
	key    revision.Key
	owner  ownership.Owner
	guard  *drift.Guard
	// wake ends a wait early, to look again.
	wake   chan struct{}
	shared shared

	stored
	order order
	// digest is that of the order's inputs, if they could be read.
	digest string
	force  bool
	// refusal is why the order's inputs made no revision, and trouble why the last action didn't finish.
	refusal, trouble error
	// The delays before a refused render, an action and a repair are tried again.
	renderDelay, actionDelay, repairDelay backoff
	// conflicts counts the stumbles since the unit last came to rest without trouble.
	conflicts int
	// retrying keeps the status still while a failure is tried again.
	retrying bool
	// hooksCleared says that the delete policies have been followed since the last failure.
	hooksCleared bool
	// waitingSince is when the readiness wait of a revision began, however often it was interrupted.
	waitingSince struct {
		revision types.UID
		at       time.Time
	}
	alarm  *time.Timer
	worker worker
	masked masked
	// byHand is the open finding of a manual helm upgrade, rollback or uninstall.
	byHand *drift.Finding
	kept   []string
	// uninstalled is the last revision of a release that the unit has just removed.
	uninstalled revision.Revision
	// wasDeployed is the revision that the last engine reported, until there is a new one.
	wasDeployed  int
	toldRestored int
}

// shared is the part of a unit that the engine's mutex guards.
type shared struct {
	// folder is the release's name in Git, which the status follows when it is next published.
	folder string
	// From the engine. ordered says that the order differs from the one that the unit
	// works on, and touched that its inputs may; retry and reconsider end the delays.
	order                                      order
	ordered, touched, force, retry, reconsider bool
	sightings                                  []sighting

	// From the unit.
	status   Status
	findings []drift.Finding
	reads    *inputs.Reads
	latest   revision.Revision
	own      revision.Record
	// refused says that a commit or a kind that is not its own may end the release's refusal.
	refused bool

	running, again, forgotten bool
	// settled is closed, and then nil, when the unit has done what it can about its order.
	settled chan struct{}
	// stirred says that the unit was unsettled anew while it was at work.
	stirred  bool
	waitsFor *unit
	waiters  map[*unit]bool
}

// addUnit and the methods up to run need the engine's mutex.
func (e *Engine) addUnit(key revision.Key, folder string) *unit {
	u := &unit{engine: e, key: key, owner: ownership.Owner{ID: e.ID, Release: key}, wake: make(chan struct{}, 1)}
	u.guard = drift.NewGuard(e.site, u.owner)
	u.shared.order.round = e.round
	u.shared.status = Status{Environment: e.Environment, Release: folder, Namespace: key.Namespace, Name: key.Name, State: Pending}
	if previous, known := e.previous[key]; known {
		if u.shared.status = previous; previous.State == Deployed {
			u.wasDeployed = previous.Revision
		}
		delete(e.previous, key)
	}
	u.shared.folder = u.shared.status.Release
	e.units[key] = u
	return u
}

// passive reports a release that the engine knows of and may not touch.
func (u *unit) passive() bool { return u.engine.Only != "" && u.engine.Only != u.shared.folder }

// installed reports a release of this id whose uninstall has not begun.
func (u *unit) installed() bool {
	return u.shared.latest.Owner == u.engine.ID && u.shared.own.Operation != revision.Delete
}

// kick has the unit look at its situation.
func (u *unit) kick() {
	e := u.engine
	u.shared.again = true
	select {
	case u.wake <- struct{}{}:
	default:
	}
	if e.acting && !u.shared.running && !u.shared.forgotten && !u.passive() && e.lifetime.Err() == nil {
		u.shared.running = true
		e.busy.Go(u.run)
	}
}

// unsettle is a kick whose outcome passes and dependents wait for.
func (u *unit) unsettle() {
	if u.passive() || u.shared.forgotten {
		return
	}
	if u.shared.stirred = true; u.shared.settled == nil {
		u.shared.settled = make(chan struct{})
	}
	u.kick()
}

func (u *unit) run() {
	e := u.engine
	for {
		e.mutex.Lock()
		if !u.shared.again || u.shared.forgotten || e.lifetime.Err() != nil {
			u.shared.running = false
			e.mutex.Unlock()
			return
		}
		u.shared.again = false
		e.mutex.Unlock()
		u.reconcile(e.lifetime)
		u.worker.release()
	}
}

// nudge is kick for those who don't hold the mutex.
func (u *unit) nudge() {
	u.engine.mutex.Lock()
	defer u.engine.mutex.Unlock()
	u.kick()
}

// nudgeAt has the unit look again at the earliest of the times that are set.
func (u *unit) nudgeAt(times ...time.Time) {
	if u.alarm != nil {
		u.alarm.Stop()
	}
	var earliest time.Time
	for _, at := range times {
		if !at.IsZero() && (earliest.IsZero() || at.Before(earliest)) {
			earliest = at
		}
	}
	if !earliest.IsZero() {
		u.alarm = time.AfterFunc(time.Until(earliest), u.nudge)
	}
}

func (u *unit) folder() string {
	u.engine.mutex.Lock()
	defer u.engine.mutex.Unlock()
	return u.shared.folder
}

func (u *unit) log() *slog.Logger {
	return u.engine.Log.With("release", u.engine.Environment+"/"+u.folder())
}

func (u *unit) suspended() bool { return u.engine.Suspended != nil && u.engine.Suspended(u.folder()) }
