package agent

import (
	"log/slog"
	"strings"
	"sync"
	"time"
	"unicode"

	"kedge/internal/failure"
)

// withoutDigits drops the digits from a message, so that one cause reads the same whatever its ports, times and counts.
func withoutDigits(message string) string {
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
		if text := what + withoutDigits(err.Error()); text != c.last || time.Since(c.time) > time.Minute {
			c.last, c.time = text, time.Now()
			c.log.Error(what, "error", failure.Describe("", err))
		}
	}
}
