package failure_test

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"kedge/internal/failure"
)

func TestDescribe(t *testing.T) {
	located := failure.New(failure.Values, "not a number").At("values.yaml", 7).WithHint("quote it")
	for name, row := range map[string]struct {
		err  error
		want string
	}{
		"position and hint": {located, "prod/web: values.yaml:7: not a number\n  hint: quote it"},
		"joined":            {errors.Join(errors.New("a"), errors.New("b")), "prod/web: a\nprod/web: b"},
		"wrapped":           {fmt.Errorf("layer: %w", located), "prod/web: layer: values.yaml:7: not a number\n  hint: quote it"},
		"wrapped twice":     {fmt.Errorf("%w, since %w", fs.ErrInvalid, fs.ErrClosed), "prod/web: invalid argument, since file already closed"},
	} {
		if got := failure.Describe("prod/web", row.err); got != row.want {
			t.Errorf("%s: got %q, want %q", name, got, row.want)
		}
	}
}

func TestOneLastingFailureEndsRetries(t *testing.T) {
	passing := failure.New(failure.Source, "registry is down").Retry()
	if !failure.IsTemporary(fmt.Errorf("chart: %w", passing)) {
		t.Error("a wrapped temporary failure must stay temporary")
	}
	if failure.IsTemporary(errors.Join(passing, failure.New(failure.Values, "bad YAML"))) || failure.IsTemporary(nil) {
		t.Error("a lasting failure, or none, is not temporary")
	}
}
