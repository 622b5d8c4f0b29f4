package drift

import (
	"bytes"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kedge/internal/apply"
	"kedge/internal/manifest"
	"kedge/internal/ownership"
	"kedge/internal/watch"
)

// sight is all that a judgement of an object depends on.
type sight struct {
	hash               uint64
	exists, autoscaled bool
	valid              bool
}

// InPlace reports whether the cluster is known to hold this very object, so that applying it would change nothing.
func (g *Guard) InPlace(object apply.Object) bool {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	guarded := g.objects[object.ID]
	if guarded == nil || !bytes.Equal(guarded.JSON, object.JSON) {
		return false
	}
	state := g.site.Watches.State(object.Resource, object.ID)
	now := g.sightOf(object.ID, state)
	return now.exists && state.Release == g.owner.Release && (now == guarded.observed ||
		now == guarded.judged && !guarded.failed && !slices.ContainsFunc(guarded.findings, func(f Finding) bool { return f.Action != Left }))
}

// Observe judges an event's object while it is at hand, which spares most objects a read.
func (g *Guard) Observe(event watch.Event) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	guarded := g.objects[event.ID]
	if guarded == nil {
		return
	}
	if event.Live != nil || event.After.Gone {
		guarded.last, guarded.seen = event.After.Health, true
	}
	now := g.sightOf(event.ID, event.After)
	if now == guarded.observed {
		g.agree(guarded, now)
	}
	if event.Live == nil || now == guarded.judged || event.Live.GetDeletionTimestamp() != nil || event.Live.GroupVersionKind() != guarded.GroupVersionKind() {
		return
	}
	judgement := ownership.Judge(guarded.Unstructured(), event.Live, g.terms(event.ID))
	if event.Live.GetGeneration() == 1 && !event.After.People {
		judgement.TrustManagers() // its spec is as admission made it
	}
	if _, foreign := judgement.Creator(); len(judgement.Differences) == 0 && !foreign && (guarded.uid == "" || guarded.uid == event.After.UID) {
		guarded.uid = event.After.UID
		g.agree(guarded, now)
	}
}

// agree notes a state without differences. It forgets the last one that had any, which is news if it comes again.
func (g *Guard) agree(guarded *guarded, now sight) {
	guarded.observed, guarded.judged, guarded.findings, guarded.failed = now, now, nil, false
	g.fights.agreed(guarded.ID, nil)
}

// Departures returns the fields in which a live object differs from the guarded one, if there is one.
func (g *Guard) Departures(live *unstructured.Unstructured) []ownership.Difference {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	guarded := g.objects[manifest.IDOf(live)]
	if guarded == nil {
		return nil
	}
	return ownership.Judge(guarded.Unstructured(), live, g.terms(guarded.ID)).Differences
}

func (g *Guard) sightOf(id manifest.ID, state watch.State) sight {
	if !state.Exists() {
		return sight{valid: true}
	}
	return sight{hash: state.Hash, exists: true, autoscaled: g.autoscaled(id), valid: true}
}

func (g *Guard) autoscaled(id manifest.ID) bool {
	return g.scaled[id] || len(g.site.Watches.AutoscalersOf(id)) > 0
}

func (g *Guard) terms(id manifest.ID) ownership.Terms {
	return ownership.Terms{Ignore: ownership.Ignored(g.settings.Ignore, id), Autoscaled: g.autoscaled(id), Contested: g.fights.contested(id)}
}
