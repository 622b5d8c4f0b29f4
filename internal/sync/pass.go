package sync

import (
	"context"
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
	for unsettled := p.unsettled(); len(unsettled) > 0; unsettled = p.unsettled() {
		for _, settled := range unsettled {
			select {
			case <-settled:
			case <-ctx.Done():
				return p.statuses(), context.Cause(ctx)
			case <-p.engine.lifetime.Done():
				return p.statuses(), context.Cause(p.engine.lifetime)
			}
		}
	}
	return p.statuses(), p.brake
}

// unsettled takes all units at one instant, since a unit that settles may unsettle those that wait for it.
func (p *Pass) unsettled() (unsettled []chan struct{}) {
	p.engine.mutex.Lock()
	defer p.engine.mutex.Unlock()
	awaited := map[*unit]bool{}
	for _, u := range p.units {
		for ; u != nil && !awaited[u]; u = u.shared.waitsFor {
			if u.shared.settled != nil {
				unsettled = append(unsettled, u.shared.settled)
			}
			if u.shared.waitsFor != nil {
				awaited[u] = true
			}
		}
	}
	return unsettled
}

func (p *Pass) statuses() []Status {
	statuses := make([]Status, 0, len(p.units))
	p.engine.mutex.Lock()
	for _, u := range p.units {
		if !u.shared.forgotten || u.shared.status.State == Removed && u.shared.status.Revision != 0 {
			statuses = append(statuses, u.shared.status)
		}
	}
	p.engine.mutex.Unlock()
	sortStatuses(statuses)
	return statuses
}
