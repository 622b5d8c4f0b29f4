package drift

import (
	"kedge/internal/apply"
	"kedge/internal/health"
	"kedge/internal/manifest"
)

// Laggard is a guarded object that isn't ready.
type Laggard struct {
	apply.Object
	health.Health
	Missing bool
}

// Laggards returns the guarded objects that aren't ready, from the watches alone.
func (g *Guard) Laggards() []Laggard {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	var laggards []Laggard
	for _, id := range g.order {
		guarded := g.objects[id]
		if guarded.Resource.Unwatchable {
			continue
		}
		state := g.site.Watches.State(guarded.Resource, id)
		laggard := Laggard{Object: guarded.Object, Health: state.Health}
		switch {
		case state.Exists():
		case state.Gone && state.Health.Ended() && guarded.runsToEnd():
		case guarded.ranToEnd():
			if laggard.Health = guarded.last; !guarded.seen {
				continue
			}
		default:
			laggard.Health, laggard.Missing = health.Health{Reason: "it doesn't exist"}, true
		}
		if !laggard.Good() {
			laggards = append(laggards, laggard)
		}
	}
	return laggards
}

func (o *guarded) runsToEnd() bool {
	return (o.ID.Kind == "Job" || o.ID.Kind == "Pod") && health.RunsToEnd(o.Unstructured())
}

// ranToEnd reports a Job or Pod whose absence is normal: it was not seen to go while it was still running.
func (o *guarded) ranToEnd() bool { return (!o.seen || o.last.Ended()) && o.runsToEnd() }

// RanToEnd reports a guarded Job or Pod that has ended, and may be gone or about to go.
func (g *Guard) RanToEnd(id manifest.ID) bool {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return g.objects[id].ranToEnd()
}
