package ui

import (
	"errors"
	"sync"
	"time"
)

// patience is how long a request waits for a new reading before it makes do with the last.
const patience = 4 * time.Second

var errNoAnswer = errors.New("no answer yet")

// recent is a value that is read again on demand, once for all who ask.
type recent[T any] struct {
	maxAge time.Duration
	// read gets the last good value, or the zero one.
	read func(last T) (T, error)

	mu      sync.Mutex
	value   T
	err     error
	readAt  time.Time
	reading chan struct{} // closed when the reading under way ends; nil if there is none
}

// get returns the last good value, and the error if the last reading failed.
func (r *recent[T]) get() (T, error) {
	if reading := r.refresh(); reading != nil {
		select {
		case <-reading:
		case <-time.After(patience):
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.readAt.IsZero() {
		return r.value, errNoAnswer
	}
	return r.value, r.err
}

func (r *recent[T]) refresh() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.reading != nil || time.Since(r.readAt) < r.maxAge {
		return r.reading
	}
	r.reading = make(chan struct{})
	go func(last T) {
		value, err := r.read(last)
		r.mu.Lock()
		defer r.mu.Unlock()
		if err == nil {
			r.value = value
		}
		close(r.reading)
		r.err, r.readAt, r.reading = err, time.Now(), nil
	}(r.value)
	return r.reading
}
