package values

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

// WriteOrigins prints each value on a line with its place, and below it what it overrode.
func WriteOrigins(w io.Writer, origins []Origin) error {
	var text strings.Builder
	for _, origin := range origins {
		if origin.Deleted {
			fmt.Fprintf(&text, "%s: null  # deleted by %s\n", origin.Key, origin.place())
		} else {
			fmt.Fprintf(&text, "%s: %s  # %s\n", origin.Key, JSON(origin.Value), origin.place())
		}
		for _, lost := range origin.Overrides {
			verb, value := "overrides", JSON(lost.Value)
			if origin.ReplacesList && isList(lost.Value) {
				verb = "replaces the list"
			}
			if lost.Key != origin.Key {
				value = lost.Key + ": " + value
			}
			fmt.Fprintf(&text, "  # %s %s from %s\n", verb, value, lost.place())
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func (s Setting) place() string {
	switch {
	case s.File == "":
		return "the chart's dependencies"
	case s.Line == 0:
		return s.File
	}
	return fmt.Sprintf("%s:%d", s.File, s.Line)
}

// JSON prints a value on one line, for people. The value must be one that encodes.
func JSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSpace(text.String())
}
