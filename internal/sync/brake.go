package sync

import (
	"slices"
	"strings"

	"kedge/internal/failure"
	"kedge/internal/revision"
	"kedge/internal/trailer"
)

// maxUnconfirmedRemovals is how many releases one sync may uninstall without being told twice.
const maxUnconfirmedRemovals = 3

// removal is an installed release that Git no longer names.
type removal struct {
	key    revision.Key
	folder string
	// successor is set if the folder is still there, with another name or namespace.
	successor revision.Key
	confirmed bool
}

// brake returns why none of the removals may happen, or nil. Unidentified are
// the broken folders that can't be matched with a release in the cluster.
func brake(env string, removals []removal, unidentified []string) error {
	if len(removals) == 0 {
		return nil
	}
	if len(unidentified) > 0 {
		return failure.New(failure.Config, "nothing is uninstalled while %s/%s can't be read: it may be a release that moved", env, unidentified[0]).
			WithHint("mend that folder first")
	}
	var targets, replaced []string
	for _, r := range removals {
		isReplacement := r.successor != revision.Key{}
		if r.confirmed || !isReplacement && len(removals) <= maxUnconfirmedRemovals {
			continue
		}
		if targets = append(targets, env+"/"+r.folder); isReplacement {
			replaced = append(replaced, env+"/"+r.folder+" ("+r.key.String()+" by "+r.successor.String()+")")
		}
	}
	if len(targets) == 0 {
		return nil
	}
	slices.Sort(targets)
	slices.Sort(replaced)
	problem := failure.New(failure.Config, "this sync would uninstall %d releases, so nothing was deleted: %s", len(removals), abridge(targets))
	if len(replaced) == len(targets) {
		problem = failure.New(failure.Config, "a changed name or namespace would replace %s, so nothing was deleted", abridge(replaced))
	}
	confirmation := strings.Join(targets, ", ")
	if len(targets) > maxListed {
		confirmation = env
	}
	return problem.WithHint("if that is meant, push a commit with the trailer \"%s: %s\", or run kedge sync %s --confirm-delete",
		trailer.ConfirmDelete, confirmation, env)
}

const maxListed = 20

func abridge(names []string) string {
	if len(names) > maxListed {
		return strings.Join(names[:maxListed], ", ") + " and more"
	}
	return strings.Join(names, ", ")
}
