package sync

import (
	"context"
	"slices"
)

// Pass is the work that one submission set off.
type Pass struct {
	engine *Engine
	units  []*unit
	brake  error
}

// Wait returns the statuses once no release of the pass has anything left to do
// for now. Failed releases are among them; the error is the deletion brake's, or ctx's.
func (p *Pass) Wait(ctx context.Context) ([]Status, error) {
	for {
		statuses, unsettled := p.look()
		if len(unsettled) == 0 {
			return statuses, p.brake
		}
		for _, settled := range unsettled {
			select {
			case <-settled:
			case <-ctx.Done():
				statuses, _ = p.look()
				return statuses, context.Cause(ctx)
			case <-p.engine.lifetime.Done():
				statuses, _ = p.look()
				return statuses, context.Cause(p.engine.lifetime)
			}
		}
	}
}

// look takes all units at one instant, since a unit that settles may unsettle those that wait for it.
func (p *Pass) look() (statuses []Status, unsettled []chan struct{}) {
	p.engine.mutex.Lock()
	defer p.engine.mutex.Unlock()
	visited := map[*unit]bool{}
	for pending := slices.Clone(p.units); len(pending) > 0; pending = pending[1:] {
		u := pending[0]
		if visited[u] {
			continue
		}
		visited[u] = true
		if u.shared.settled != nil {
			unsettled = append(unsettled, u.shared.settled)
		}
		if u.shared.waitsFor != nil {
			pending = append(pending, u.shared.waitsFor)
		}
	}
	for _, u := range p.units {
		if !u.shared.forgotten || u.shared.status.State == Removed && u.shared.status.Revision != 0 {
			statuses = append(statuses, u.shared.status)
		}
	}
	sortStatuses(statuses)
	return statuses, unsettled
}
