package sync

import (
	"slices"

	"kedge/internal/environment"
	"kedge/internal/revision"
)

// orders matches folders with units, making those that are new, and applies the brake.
func (e *Engine) orders(env *environment.Environment, options Options) (map[*unit]order, error) {
	holds := func(answer func(string) bool, folder string) bool { return answer != nil && answer(folder) }
	units, unidentified := e.match(env)
	orders := make(map[*unit]order, len(e.units))
	for _, release := range env.Releases {
		next := order{presence: present, release: release, round: e.round, held: holds(options.Held, release.Folder)}
		for _, folder := range release.DependsOn {
			if dependency := units[folder]; dependency != nil {
				next.dependsOn = append(next.dependsOn, dependency.key)
			}
		}
		orders[units[release.Folder]] = next
	}
	var removals []removal
	for _, u := range e.units {
		if _, wanted := orders[u]; wanted {
			continue
		}
		folder := u.shared.folder
		orders[u] = order{presence: absent, round: e.round, held: holds(options.Held, folder)}
		if u.installed() {
			next := removal{key: u.key, folder: folder, confirmed: holds(options.Confirmed, folder)}
			if successor := units[folder]; successor != nil && !successor.installed() {
				next.successor = successor.key
			}
			removals = append(removals, next)
		}
	}
	brake := brake(env.Name, removals, unidentified)
	for _, removal := range removals {
		for _, u := range []*unit{e.units[removal.key], e.units[removal.successor]} {
			if next, known := orders[u]; known {
				next.braked = brake
				orders[u] = next
			}
		}
	}
	return orders, brake
}

// match finds the unit of each folder. A broken folder keeps the release that it
// had, whatever names it seems to give now. Those that had none are unidentified.
func (e *Engine) match(env *environment.Environment) (units map[string]*unit, unidentified []string) {
	units = make(map[string]*unit, len(env.Releases))
	taken := make(map[*unit]bool, len(env.Releases))
	take := func(folder string, key revision.Key) {
		u := e.units[key]
		if u == nil {
			u = e.addUnit(key, folder)
		}
		units[folder], taken[u] = u, true
	}
	var broken []*environment.Release
	for _, release := range env.Releases {
		if release.Err != nil {
			broken = append(broken, release)
		} else {
			take(release.Folder, revision.Key{Namespace: release.Namespace, Name: release.Name})
		}
	}
	if len(broken) == 0 {
		return units, nil
	}
	byFolder := map[string]*unit{}
	for _, u := range e.units {
		if !taken[u] && u.shared.latest.Number != 0 {
			byFolder[u.shared.folder] = u
		}
	}
	for _, release := range broken {
		named := e.units[revision.Key{Namespace: release.Namespace, Name: release.Name}]
		switch {
		case byFolder[release.Folder] != nil && !taken[byFolder[release.Folder]]:
			take(release.Folder, byFolder[release.Folder].key)
		case named != nil && !taken[named] && named.shared.latest.Number != 0 && !slices.ContainsFunc(broken,
			func(other *environment.Release) bool { return other.Folder == named.shared.folder }):
			take(release.Folder, named.key)
		default:
			take(release.Folder, revision.Key{Name: release.Folder}) // without a namespace it is nothing in the cluster
			unidentified = append(unidentified, release.Folder)
		}
	}
	return units, unidentified
}
