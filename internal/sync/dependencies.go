package sync

import (
	"slices"

	"kedge/internal/revision"
)

// blocked reports whether another release must go first, and has that one wake this one.
// A release is deployed after those it depends on, and uninstalled after those that depend on it.
func (u *unit) blocked() bool {
	e := u.engine
	e.mutex.Lock()
	defer e.mutex.Unlock()
	var blocker *unit
	for _, key := range u.order.dependsOn {
		if dependency := e.units[key]; blocker == nil && dependency != nil && !dependency.usable() {
			blocker = dependency
		}
	}
	if u.order.presence == absent {
		for _, other := range e.units {
			if other != u && other.shared.latest.Owner == e.ID && slices.Contains(other.shared.own.Settings.DependsOn, u.key) {
				blocker = other
			}
		}
	}
	if u.shared.waitsFor = blocker; blocker == nil {
		return false
	}
	if blocker.shared.waiters == nil {
		blocker.shared.waiters = map[*unit]bool{}
	}
	blocker.shared.waiters[u] = true
	return true
}

// usable reports a release that others may build on. It needs the engine's mutex.
func (u *unit) usable() bool {
	switch state := u.shared.status.State; {
	case u.shared.settled != nil:
		return false
	case u.passive(), state == Suspended, state == Held:
		return u.shared.latest.Status == revision.Deployed
	default:
		return state == Deployed || state == Disowned
	}
}

// settle ends the unit's turn, unless more was asked meanwhile. It needs the engine's mutex.
func (u *unit) settle() {
	if u.shared.stirred {
		return
	}
	if u.shared.settled != nil {
		close(u.shared.settled)
		u.shared.settled = nil
	}
	for waiter := range u.shared.waiters {
		released := u.usable()
		if waiter.shared.order.presence == absent {
			released = !slices.Contains(u.shared.own.Settings.DependsOn, waiter.key)
		}
		if released || u.shared.forgotten {
			delete(u.shared.waiters, waiter)
			waiter.unsettle()
		}
	}
}
