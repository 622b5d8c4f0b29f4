package revision

import (
	"cmp"
	"slices"
)

// History is the revisions of one release, oldest first.
type History []Revision

// Latest returns the newest revision, or the zero one, whose Number is 0.
func (h History) Latest() Revision {
	return h.last(func(Revision) bool { return true })
}

// LatestByKedge returns the newest revision that kedge made.
func (h History) LatestByKedge() Revision { return h.last(Revision.ByKedge) }

// Life returns the revisions since an uninstall began to delete the release's objects; all, if none did.
func (h History) Life() History {
	for i, r := range slices.Backward(h) {
		if r.Operation == Delete && !r.Applied {
			return h[i+1:]
		}
	}
	return h
}

// LastGood returns the newest revision that deployed. One that Helm made by
// hand doesn't count once kedge has deployed the release.
func (h History) LastGood() Revision {
	deployed := func(r Revision) bool { return r.Status == Deployed || r.Status == Superseded }
	// Helm's rollback and uninstall also put these statuses on revisions that failed.
	if own := h.Life().last(func(r Revision) bool { return r.ByKedge() && r.Applied && r.Cause == "" && deployed(r) }); own.Number != 0 {
		return own
	}
	return h.Life().last(func(r Revision) bool { return !r.ByKedge() && deployed(r) })
}

// LastApplied returns the newest revision that kedge applied in full, ready or not.
func (h History) LastApplied() Revision {
	return h.Life().last(func(r Revision) bool { return r.ByKedge() && r.Applied })
}

// Numbered returns a revision by its number.
func (h History) Numbered(number int) Revision {
	return h.last(func(r Revision) bool { return r.Number == number })
}

func (h History) last(fits func(Revision) bool) Revision {
	for _, r := range slices.Backward(h) {
		if fits(r) {
			return r
		}
	}
	return Revision{}
}

// With returns the history with r added or replaced.
func (h History) With(r Revision) History {
	at, found := slices.BinarySearchFunc(h, r.Number, func(each Revision, number int) int { return cmp.Compare(each.Number, number) })
	if found {
		return slices.Concat(h[:at], History{r}, h[at+1:])
	}
	return slices.Concat(h[:at], History{r}, h[at:])
}

// Without returns the history without one revision.
func (h History) Without(number int) History {
	return slices.DeleteFunc(slices.Clone(h), func(r Revision) bool { return r.Number == number })
}

// Surplus returns the oldest revisions beyond limit; a limit of 0 keeps all.
// The latest, the last good one and the last applied are never among them.
func (h History) Surplus(limit int) History {
	if limit <= 0 || len(h) <= limit {
		return nil
	}
	needed := []int{h.Latest().Number, h.LatestByKedge().Number, h.LastGood().Number, h.LastApplied().Number}
	var surplus History
	for _, r := range h {
		if len(h)-len(surplus) > limit && !slices.Contains(needed, r.Number) {
			surplus = append(surplus, r)
		}
	}
	return surplus
}

// Group sorts revisions into the histories of their releases.
func Group(revisions []Revision) map[Key]History {
	histories := map[Key]History{}
	for _, r := range revisions {
		histories[r.Key] = histories[r.Key].With(r)
	}
	return histories
}
