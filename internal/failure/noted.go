package failure

// Noted is a failure that its finder has kept to return with others. It is no
// error itself, so it may be dropped, or be given a hint first.
type Noted struct{ kept *Error }

// Note appends e to errs.
func Note(errs *[]error, e *Error) Noted {
	*errs = append(*errs, e)
	return Noted{e}
}

// WithHint sets the likely fix. On the zero Noted it does nothing.
func (n Noted) WithHint(format string, args ...any) {
	if n.kept != nil {
		_ = n.kept.WithHint(format, args...)
	}
}
