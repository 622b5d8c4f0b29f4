package cli

import (
	"kedge/internal/environment"
	"kedge/internal/failure"
)

func parseReleaseTarget(arg string) (environment.Target, error) {
	target, err := environment.ParseTarget(arg)
	if err == nil && target.Release == "" {
		err = failure.New(failure.Config, "%q names no release", arg).WithHint("give ENV/RELEASE, such as %s/web", target.Environment)
	}
	return target, err
}

// unknownRelease names the nearest release if env, which may be nil, has one.
func unknownRelease(env *environment.Environment, target environment.Target) error {
	if env != nil {
		if _, err := env.Release(target.Release); err != nil {
			return err
		}
	}
	return failure.New("", "the cluster has no record of %s", target).WithHint("kedge status %s lists the releases", target.Environment)
}

// parseOptionalTarget gives the zero target, which stands for all environments, if there is no argument.
func parseOptionalTarget(args []string) (environment.Target, error) {
	if len(args) == 0 {
		return environment.Target{}, nil
	}
	return environment.ParseTarget(args[0])
}
