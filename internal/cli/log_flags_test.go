package cli

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
)

func TestRequestsThatKedgeEndedAreNotLogged(t *testing.T) {
	var logged strings.Builder
	log := slog.New(withoutCancellations{slog.NewTextHandler(&logged, nil)}).With("watch", "pods")
	log.Error("ended", "err", context.Canceled)
	log.Error("broken", "err", errors.New("reset"))
	if text := logged.String(); strings.Contains(text, "ended") || !strings.Contains(text, "broken") {
		t.Errorf("logged %q, want only the broken request", text)
	}
}
