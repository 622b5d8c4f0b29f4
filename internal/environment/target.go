package environment

import (
	"path"
	"slices"
	"strings"

	"kedge/internal/failure"
)

// Target is an environment, or one release of it.
type Target struct{ Environment, Release string }

// ParseTarget reads ENV or ENV/RELEASE. A slash at the end, as shells complete it, is dropped.
func ParseTarget(text string) (Target, error) {
	parts := strings.Split(strings.TrimSuffix(text, "/"), "/")
	if len(parts) > 2 || slices.ContainsFunc(parts, func(part string) bool { return part == "" || isHidden(part) }) {
		return Target{}, failure.New(failure.Config, "%q is not a target", text).
			WithHint("give ENV or ENV/RELEASE, such as prod/web for environments/prod/web")
	}
	parts = append(parts, "")
	return Target{Environment: parts[0], Release: parts[1]}, nil
}

// String reads as ENV or ENV/RELEASE.
func (t Target) String() string { return path.Join(t.Environment, t.Release) }
