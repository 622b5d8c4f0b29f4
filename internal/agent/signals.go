package agent

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"
	"unicode"

	"kedge/internal/failure"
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

// cell holds the latest of a series of values for any number of readers.
type cell[T any] struct {
	mu      sync.Mutex
	value   T
	changed chan struct{}
}

// get returns the value, and a channel that is closed when there is a newer one.
func (c *cell[T]) get() (T, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.changed == nil {
		c.changed = make(chan struct{})
	}
	return c.value, c.changed
}

func (c *cell[T]) set(value T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.changed != nil {
		close(c.changed)
	}
	c.value, c.changed = value, nil
}

// await returns the first value that fits, or false if ctx ends first.
func (c *cell[T]) await(ctx context.Context, fits func(T) bool) (T, bool) {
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

// gist drops the digits from a message, so that one cause reads the same whatever its ports, times and counts.
func gist(message string) string {
	return strings.Join(strings.FieldsFunc(message, unicode.IsDigit), "")
}

// complaints logs a failure that repeats once a minute. It is safe for concurrent use.
type complaints struct {
	log *slog.Logger

	mu   sync.Mutex
	last string
	time time.Time
}

func (c *complaints) about(what string) func(error) {
	return func(err error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if text := what + gist(err.Error()); text != c.last || time.Since(c.time) > time.Minute {
			c.last, c.time = text, time.Now()
			c.log.Error(what, "error", failure.Describe("", err))
		}
	}
}
