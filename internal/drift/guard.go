package drift

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"kedge/internal/apply"
	"kedge/internal/cluster"
	"kedge/internal/environment"
	"kedge/internal/health"
	"kedge/internal/manifest"
	"kedge/internal/mask"
	"kedge/internal/ownership"
	"kedge/internal/watch"
)

// Site is what the guards of an environment share.
type Site struct {
	Client  *cluster.Client
	Watches *watch.Set
	Masker  *mask.Masker
}

// Guard holds what one release last applied, object by object, and what is
// known of each in the cluster. Observe may be called at any time; the other
// methods belong to whoever works on the release.
type Guard struct {
	site  *Site
	owner ownership.Owner

	mutex    sync.Mutex
	settings environment.Drift
	objects  map[manifest.ID]*guarded
	order    []manifest.ID
	// scaled holds the targets of the release's own autoscalers.
	scaled map[manifest.ID]bool
	fights fights
}

type guarded struct {
	apply.Object
	uid types.UID
	// last is the health in which the object was last seen, if seen is set.
	last health.Health
	seen bool
	// judged holds states that need no further look: from the last write or check, and from the last event.
	judged, observed sight
	findings         []Finding
	// failed says that the look at the judged state, or its repair, must be tried again.
	failed bool
}

// NewGuard returns a guard of no objects.
func NewGuard(site *Site, owner ownership.Owner) *Guard {
	return &Guard{site: site, owner: owner, objects: map[manifest.ID]*guarded{}}
}

// Configure sets the mode and the ignored paths.
func (g *Guard) Configure(settings environment.Drift) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if reflect.DeepEqual(settings.Ignore, g.settings.Ignore) && settings.Mode == g.settings.Mode {
		return
	}
	g.settings = settings
	for _, object := range g.objects {
		object.judged, object.observed, object.findings = sight{}, sight{}, nil
	}
}

// Begin prepares for a revision of these objects: old fights are over, and its autoscalers count.
func (g *Guard) Begin(objects []apply.Object) {
	scaled := ScaleTargets(objects)
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.scaled, g.fights = scaled, nil
}

// ScaleTargets returns the workloads that autoscalers among the objects scale.
func ScaleTargets(objects []apply.Object) map[manifest.ID]bool {
	var scaled map[manifest.ID]bool
	for _, object := range objects {
		if kind := object.ID.GroupKind().String(); kind == "HorizontalPodAutoscaler.autoscaling" || kind == "ScaledObject.keda.sh" {
			if scaled == nil {
				scaled = map[manifest.ID]bool{}
			}
			scaled[watch.ScaleTarget(object.Unstructured())] = true
		}
	}
	return scaled
}

// Expect makes an object the guarded one of its name. It is called ahead of the
// write, whose event may come before its answer; undo is for a write that failed.
func (g *Guard) Expect(object apply.Object) (undo func()) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	before := g.objects[object.ID]
	if g.objects[object.ID] = (&guarded{Object: object}); before == nil {
		g.order = append(g.order, object.ID)
		return func() { g.Drop(object.ID) }
	}
	return func() {
		g.mutex.Lock()
		defer g.mutex.Unlock()
		g.objects[object.ID] = before
	}
}

// Applied takes in the answer to a write of a guarded object.
func (g *Guard) Applied(object apply.Object, live *unstructured.Unstructured) {
	state := g.site.Watches.Record(object.Resource, live)
	g.mutex.Lock()
	defer g.mutex.Unlock()
	guarded := g.objects[object.ID]
	guarded.uid, guarded.findings, guarded.failed = state.UID, nil, false
	if !guarded.seen {
		guarded.last, guarded.seen = state.Health, true
	}
	// An apply settles the rendered fields, but not what others added or hold.
	mayHaveKeys := state.Controllers && object.ID.Kind == cluster.Secrets.Kind
	if !state.People && !state.Appliers && !mayHaveKeys && object.ID.Kind != cluster.Claims.Kind {
		guarded.judged = g.sightOf(object.ID, state)
	}
}

// Drop stops guarding objects.
func (g *Guard) Drop(ids ...manifest.ID) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	for _, id := range ids {
		delete(g.objects, id)
	}
	g.order = slices.DeleteFunc(g.order, func(id manifest.ID) bool { return g.objects[id] == nil })
}

// Objects returns the guarded objects in the order in which they were first applied.
func (g *Guard) Objects() []apply.Object {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	objects := make([]apply.Object, len(g.order))
	for i, id := range g.order {
		objects[i] = g.objects[id].Object
	}
	return objects
}

// Object returns the guarded object of a name.
func (g *Guard) Object(id manifest.ID) (apply.Object, bool) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if guarded := g.objects[id]; guarded != nil {
		return guarded.Object, true
	}
	return apply.Object{}, false
}

// Watch makes sure that the guarded objects are watched.
func (g *Guard) Watch(ctx context.Context) error {
	var problems []error
	for _, object := range g.Objects() {
		if object.Served() {
			problems = append(problems, apply.Explain(object.ID, g.site.Watches.Ensure(ctx, object.Resource, object.ID.Namespace), nil))
		}
	}
	return errors.Join(problems...)
}

// Findings returns the open findings.
func (g *Guard) Findings() []Finding {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	var findings []Finding
	for _, id := range g.order {
		findings = append(findings, g.objects[id].findings...)
	}
	return findings
}
