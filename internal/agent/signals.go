package agent

import (
	"context"
	"sync"
	"time"
)

// bell wakes one goroutine. Rings that it has not yet heard count as one.
type bell chan struct{}

func newBell() bell { return make(bell, 1) }

func (b bell) ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// wait reports false if ctx ended first.
func (b bell) wait(ctx context.Context) bool {
	select {
	case <-b:
		return true
	case <-ctx.Done():
		return false
	}
}

// observable holds the latest of a series of values for any number of readers.
type observable[T any] struct {
	mu      sync.Mutex
	value   T
	changed chan struct{}
}

// get returns the value, and a channel that is closed when there is a newer one.
func (c *observable[T]) get() (T, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.changed == nil {
		c.changed = make(chan struct{})
	}
	return c.value, c.changed
}

func (c *observable[T]) set(value T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.changed != nil {
		close(c.changed)
	}
	c.value, c.changed = value, nil
}

// await returns the first value that fits, or false if ctx ends first.
func (c *observable[T]) await(ctx context.Context, fits func(T) bool) (T, bool) {
	for {
		value, changed := c.get()
		if fits(value) {
			return value, true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return value, false
		}
	}
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// at fires at t, or never if that is zero.
func at(t time.Time) <-chan time.Time {
	if t.IsZero() {
		return nil
	}
	return time.After(time.Until(t))
}
