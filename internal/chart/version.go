package chart

import (
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"kedge/internal/failure"
)

// isFullVersion reports whether version has all three numbers, so that Helm too takes it as exact.
func isFullVersion(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil
}

// mayBeExact also admits 1.10, which is exact if a repository has a version spelled so.
func mayBeExact(version string) bool {
	_, err := semver.NewVersion(version)
	return err == nil
}

// pickVersion finds the wanted version among those on offer. A leading v makes no difference.
func pickVersion(wanted string, offered []string) (int, error) {
	if i := slices.Index(offered, wanted); i >= 0 && mayBeExact(wanted) {
		return i, nil
	}
	if !isFullVersion(wanted) {
		return 0, refuseRange(wanted, offered)
	}
	sameButForV := func(version string) bool { return strings.TrimPrefix(version, "v") == strings.TrimPrefix(wanted, "v") }
	if i := slices.IndexFunc(offered, sameButForV); i >= 0 {
		return i, nil
	}
	// It may be published a moment after the commit that names it.
	err := failure.New(failure.Source, "there is no such version").Retry()
	if latest := newest("*", offered); latest != "" {
		err.Hint = "the newest is " + latest
	}
	return 0, err
}

func refuseRange(wanted string, offered []string) *failure.Error {
	constraint := wanted
	if wanted == "" || wanted == "latest" {
		constraint = "*"
	}
	problem := fmt.Sprintf("version %q is not an exact version, and a range would change without a commit", wanted)
	resolved := newest(constraint, offered)
	if resolved == "" {
		return failure.New(failure.Source, "%s", problem).WithHint("name one version, such as 1.4.2")
	}
	return failure.New(failure.Source, "%s; today it resolves to %s", problem, resolved).WithHint("set version: %s", resolved)
}

// newest returns the highest version that meets a constraint, if any does.
func newest(constraint string, offered []string) string {
	constraints, err := semver.NewConstraint(constraint)
	if err != nil {
		return ""
	}
	var best *semver.Version
	for _, text := range offered {
		if version, err := semver.NewVersion(text); err == nil && constraints.Check(version) && (best == nil || version.GreaterThan(best)) {
			best = version
		}
	}
	if best == nil {
		return ""
	}
	return best.Original()
}
