package state

import (
	"fmt"
	"slices"

	"kedge/internal/drift"
	"kedge/internal/layout"
	"kedge/internal/sync"
)

// fitStatus shortens the free parts of a status until its JSON takes at most size bytes.
func fitStatus(full sync.Status, size int) sync.Status {
	short := full
	for limit := size * 3 / 4; limit > 0 && len(marshal(short)) > size; limit /= 2 {
		short.Message, short.Hint = layout.Clip(full.Message, limit), layout.Clip(full.Hint, limit/4)
		if most := limit / 100; len(full.Kept) > most {
			short.Kept = append(slices.Clone(full.Kept[:most]), fmt.Sprintf("and %d more", len(full.Kept)-most))
		}
	}
	return short
}

// Shorten cuts a finding's values to what a record keeps of them.
func Shorten(f drift.Finding) drift.Finding {
	const limit = 300
	f.Field, f.Stored, f.Live, f.Detail = layout.Clip(f.Field, limit), layout.Clip(f.Stored, limit), layout.Clip(f.Live, limit), layout.Clip(f.Detail, limit)
	return f
}

// newest returns the last items of a list that take at most size bytes as JSON.
func newest[T any](items []T, size int) []T {
	for i, item := range slices.Backward(items) {
		if size -= len(marshal(item)); size < 0 {
			return items[i+1:]
		}
	}
	return items
}
