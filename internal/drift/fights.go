package drift

import (
	"maps"
	"time"

	"kedge/internal/manifest"
)

// A field that a controller writes back this often is contested until it agrees
// again. A removal has no author and may be a person's, so it takes more rounds,
// and the repairs resume after a pause, which doubles as long as the fight goes on.
const (
	namedRounds   = 3
	namedWindow   = time.Hour
	unnamedRounds = 12
	unnamedWindow = time.Minute
	firstPause    = 2 * time.Second
	maxPause      = 5 * time.Minute
)

// wholeObject is the field under which deletions are counted.
const wholeObject = ""

type fightKey struct {
	object manifest.ID
	field  string
}

type fight struct {
	rounds, limit int
	// ends is when the fight is forgotten; never, for a contested field with a known writer.
	ends time.Time
	// pause is how long the repairs last rested.
	pause time.Duration
}

// fights counts the repairs of each field.
type fights map[fightKey]fight

// repaired counts one round.
func (all *fights) repaired(key fightKey, writerKnown bool, now time.Time) {
	if *all == nil {
		*all = fights{}
	}
	f, going := (*all)[key]
	if !going {
		f = fight{limit: unnamedRounds, ends: now.Add(unnamedWindow)}
		if writerKnown {
			f = fight{limit: namedRounds, ends: now.Add(namedWindow)}
		}
	}
	if f.rounds++; f.rounds == f.limit && f.limit == unnamedRounds {
		f.pause = min(max(2*f.pause, firstPause), maxPause)
		f.ends = now.Add(f.pause)
	}
	(*all)[key] = f
}

// lasting marks a fight as a conflict that time doesn't end.
func (all fights) lasting(key fightKey) {
	if f := all[key]; f.limit == namedRounds {
		f.ends = time.Time{}
		all[key] = f
	}
}

// agreed ends the lasting conflicts of an object, other than those over the fields that still differ.
func (all fights) agreed(object manifest.ID, differing map[string]bool) {
	maps.DeleteFunc(all, func(key fightKey, f fight) bool {
		return key.object == object && f.ends.IsZero() && !differing[key.field]
	})
}

// expire forgets old fights. It returns the objects whose repairs resume, and when the next one's will.
func (all fights) expire(now time.Time) (resumed []manifest.ID, next time.Time) {
	for key, f := range all {
		switch paused := f.rounds >= f.limit && f.limit == unnamedRounds; {
		case f.ends.IsZero():
		case !now.Before(f.ends) && paused:
			all[key], resumed = fight{limit: unnamedRounds, ends: now.Add(unnamedWindow), pause: f.pause}, append(resumed, key.object)
		case !now.Before(f.ends):
			delete(all, key)
		case paused && (next.IsZero() || f.ends.Before(next)):
			next = f.ends
		}
	}
	return resumed, next
}

func (all fights) contested(object manifest.ID) []string {
	var fields []string
	for key, f := range all {
		if key.object == object && f.rounds >= f.limit {
			fields = append(fields, key.field)
		}
	}
	return fields
}
