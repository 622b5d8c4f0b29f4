package drift

import (
	"context"
	"errors"
	"slices"
	"time"

	"kedge/internal/environment"
	"kedge/internal/failure"
)

// Round is one look at a release's objects.
type Round struct {
	// Repair allows undoing drift, if the mode does.
	Repair bool
	// Retry takes up again the objects that an earlier round failed at, though they haven't changed.
	Retry bool
	// Begin is called before the first request, if there is to be one.
	Begin func(context.Context) error
	// Mask is called before a live value is described, for the masker to learn what it must.
	Mask func(context.Context) error
	// Vouch is asked before an object is made anew or marked again, for that
	// may be the start of an uninstall or a handover that the watches don't show yet.
	Vouch func(context.Context) error
}

// Outcome is what a round found.
type Outcome struct {
	// News holds each repair, and each finding that wasn't open before.
	News []Finding
	// Next, if set, is when to look again though nothing changes.
	Next time.Time
}

// Check looks at the objects that have changed since they were last judged. At rest it sends no request.
func (g *Guard) Check(ctx context.Context, round Round) (Outcome, error) {
	var outcome Outcome
	var problems []error
	var suspects []*examination
	suspects, outcome.Next = g.suspects(round)
	if len(suspects) > 0 {
		if err := round.Begin(ctx); err != nil {
			return outcome, err
		}
	}
	for _, e := range suspects {
		err := e.run(ctx)
		if problems = append(problems, err); ctx.Err() != nil {
			break
		}
		outcome.News = append(outcome.News, g.conclude(e, err)...)
	}
	return outcome, errors.Join(problems...)
}

func (g *Guard) suspects(round Round) ([]*examination, time.Time) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.settings.Mode == environment.DriftOff {
		return nil, time.Time{}
	}
	round.Repair = round.Repair && g.settings.Mode == environment.DriftRevert
	resumed, next := g.fights.expire(time.Now())
	var suspects []*examination
	for _, id := range g.order {
		guarded := g.objects[id]
		if !guarded.Served() || guarded.Resource.Unwatchable {
			continue
		}
		now := g.sightOf(id, g.site.Watches.State(guarded.Resource, id))
		overdue := slices.Contains(resumed, id) || guarded.failed && round.Retry ||
			round.Repair && slices.ContainsFunc(guarded.findings, func(f Finding) bool { return f.Action == Reported && f.Detail == "" })
		switch {
		case now == guarded.observed:
			g.agree(guarded, now)
		case now != guarded.judged || overdue:
			suspects = append(suspects, &examination{
				site: g.site, owner: g.owner, round: round, object: guarded.Object, uid: guarded.uid,
				ranToEnd: guarded.ranToEnd(), terms: g.terms(id), sight: now,
			})
		}
	}
	return suspects, next
}

// conclude stores an examination's result and returns what is news in it.
func (g *Guard) conclude(e *examination, err error) []Finding {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	guarded, now := g.objects[e.object.ID], time.Now()
	if guarded.uid = e.uid; e.written.Exists() {
		e.sight, guarded.last, guarded.seen = g.sightOf(e.object.ID, e.written), e.written.Health, true
	}
	if guarded.judged, guarded.failed = e.sight, err != nil; guarded.failed && len(e.findings) == 0 {
		return nil
	}
	var news, open []Finding
	differing := map[string]bool{}
	for _, found := range e.findings {
		key := fightKey{found.Object, found.Field}
		if found.Action == Failed {
			found.Detail = g.site.Masker.Text(failure.All(e.refusal)[0].Error())
		}
		known := slices.IndexFunc(guarded.findings, found.Same)
		switch {
		case found.Action == Reverted && !found.byPerson:
			g.fights.repaired(key, found.Writer != UnknownWriter, now)
		case found.Action == Conflict:
			g.fights.lasting(key)
		}
		if known >= 0 {
			found.Finding = guarded.findings[known]
		} else {
			news = append(news, found.Finding)
		}
		if found.Action != Reverted {
			open, differing[found.Field] = append(open, found.Finding), true
		}
	}
	guarded.findings = open
	g.fights.agreed(e.object.ID, differing)
	return news
}
