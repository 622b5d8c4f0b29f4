package gitwrite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"kedge/internal/failure"
	"kedge/internal/gitsource"
)

const maxAttempts = 12

// land has build draft commits on the branch's head, until they are accepted or
// are refused for another reason than that the branch has moved.
func (w *Writer) land(ctx context.Context, to place, branch string, head *gitsource.Snapshot, build func(*gitsource.Snapshot, *draft) error) (string, error) {
	for attempt := 1; ; attempt++ {
		d := w.newDraft()
		if err := build(head, d); err != nil || d.last == "" {
			return "", err
		}
		refusal := to.advance(ctx, branch, head, d)
		if refusal == nil {
			return d.last, nil
		}
		if err := pause(ctx, attempt); err != nil {
			return "", err
		}
		newer, err := to.head(ctx, branch)
		if err != nil || hashOf(newer) == hashOf(head) || newer == nil && head != nil {
			return "", refusal
		}
		// The push may have arrived though its answer didn't, and must not be made twice.
		if arrived, err := newer.Contains(d.last); arrived || err != nil {
			return d.last, err
		}
		if attempt == maxAttempts {
			return "", failure.New(failure.Source, "%s moved on %d times in a row; nothing was pushed", branch, maxAttempts).Retry()
		}
		head = newer
	}
}

// pause lets the push that won finish, and keeps rivals from meeting again.
func pause(ctx context.Context, attempt int) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(50*time.Millisecond + rand.N(time.Duration(attempt)*50*time.Millisecond)):
		return nil
	}
}

// ErrRefused matches the error of a push that was turned down, as by a protected branch.
var ErrRefused = errors.New("the push was refused")

func refused(err error) error {
	if err == nil || failure.IsTemporary(err) {
		return err
	}
	hint := cmp.Or(failure.All(err)[0].Hint, "pushing needs write access; where the branch is protected, use --pr")
	return &failure.Error{Stage: failure.Source, Err: fmt.Errorf("%w: %w", ErrRefused, err), Hint: hint}
}
