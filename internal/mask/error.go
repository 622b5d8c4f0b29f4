package mask

import (
	"errors"

	"kedge/internal/failure"
)

// Error returns err with its secrets hidden. Each failure keeps its stage,
// position and hint, and errors.Is still sees the causes.
func (m *Masker) Error(err error) error {
	var masked []error
	changed := false
	for _, e := range failure.All(err) {
		copied := *e
		text := m.Text(e.Err.Error())
		copied.Err, copied.Hint = &maskedError{text, e.Err}, m.Text(e.Hint)
		changed = changed || text != e.Err.Error() || copied.Hint != e.Hint
		masked = append(masked, &copied)
	}
	switch {
	case !changed:
		return err
	case len(masked) == 1:
		return masked[0]
	}
	return errors.Join(masked...)
}

// maskedError has no Unwrap, which would hand out the original text.
type maskedError struct {
	text  string
	cause error
}

func (e *maskedError) Error() string { return e.text }

func (e *maskedError) Is(target error) bool { return errors.Is(e.cause, target) }
