package environment

import (
	"errors"
	"slices"
	"strings"

	"kedge/internal/failure"
)

// relate adds the errors that only a look at all releases shows. It drops the
// folders that just hold files for other releases.
func relate(releases []*Release) []*Release {
	releases = reportUnused(releases)
	reportClashes(releases)
	reportDependencies(releases)
	return releases
}

func (r *Release) fail(line int, format string, args ...any) failure.Noted {
	errs := []error{r.Err}
	noted := failure.Note(&errs, failure.New(failure.Config, format, args...).At(r.File, line))
	r.Err = errors.Join(errs...)
	return noted
}

func reportUnused(releases []*Release) []*Release {
	if !slices.ContainsFunc(releases, func(r *Release) bool { return len(r.unused) > 0 }) {
		return releases
	}
	used := map[string]bool{}
	for _, r := range releases {
		for _, name := range r.uses() {
			used[name] = true
		}
		used[r.Chart.Path+r.Manifests] = true
	}
	isUsed := func(r *Release, name string) bool {
		for ; len(name) >= len(r.Dir); name = name[:strings.LastIndex(name, "/")] {
			if used[name] {
				return true
			}
		}
		return false
	}
	for _, r := range releases {
		for _, file := range r.unused {
			// Values without a release.yaml may be a release that lost it, whoever else reads them.
			if !isUsed(r, file.path) || r.File == "" && layerStem(r.Dir, file.path) == "values" {
				r.Err = errors.Join(r.Err, file.err)
			}
		}
	}
	return slices.DeleteFunc(releases, func(r *Release) bool { return r.File == "" && r.Err == nil })
}

func reportClashes(releases []*Release) {
	// Folders differ, so a clash needs a release that has a name of its own.
	type identity struct{ namespace, name string }
	renamed := map[identity]*Release{}
	for _, r := range releases {
		if r.Name == r.Folder || r.Name == "" {
			continue
		}
		other := renamed[identity{r.Namespace, r.Name}]
		if i, found := indexOf(releases, r.Name); found && releases[i].Name == r.Name && releases[i].Namespace == r.Namespace {
			other = releases[i]
		}
		if other == nil {
			renamed[identity{r.Namespace, r.Name}] = r
			continue
		}
		for _, pair := range [][2]*Release{{r, other}, {other, r}} {
			pair[0].fail(pair[0].nameLine, "the folder %s is release %s/%s too", pair[1].Folder, r.Namespace, r.Name).
				WithHint("give one of them another name or namespace")
		}
	}
}

func reportDependencies(releases []*Release) {
	graph := make([][]int, len(releases))
	for i, r := range releases {
		for n, folder := range r.DependsOn {
			if j, found := indexOf(releases, folder); found {
				graph[i] = append(graph[i], j)
			} else {
				r.fail(r.dependsOnLines[n], "dependsOn names %q, which is no release of environment %s", folder, r.Environment).
					WithHint("%s", releaseHint(releases, folder))
			}
		}
	}
	for _, cycle := range cycles(graph) {
		const mostNamed = 10
		var folders []string
		for _, i := range cycle[:min(len(cycle), mostNamed)] {
			folders = append(folders, releases[i].Folder)
		}
		for _, i := range cycle {
			r := releases[i]
			r.fail(r.dependsOnLines[0], "dependsOn forms a cycle through %s", strings.Join(folders, ", ")).WithHint("remove one of the dependencies")
		}
	}
}

// cycles returns the groups of nodes that lead to each other, by Tarjan's algorithm.
func cycles(graph [][]int) [][]int {
	var found [][]int
	var stack []int
	done := len(graph) + 1
	lowest := make([]int, len(graph)) // the lowest place on the stack that a node leads to, from 1
	var visit func(node int)
	visit = func(node int) {
		stack = append(stack, node)
		place := len(stack)
		lowest[node] = place
		for _, next := range graph[node] {
			if lowest[next] == 0 {
				visit(next)
			}
			lowest[node] = min(lowest[node], lowest[next])
		}
		if lowest[node] < place {
			return
		}
		group := stack[place-1:]
		if len(group) > 1 || slices.Contains(graph[node], node) {
			found = append(found, slices.Clone(group))
		}
		for _, member := range group {
			lowest[member] = done
		}
		stack = stack[:place-1]
	}
	for node := range graph {
		if lowest[node] == 0 {
			visit(node)
		}
	}
	return found
}
