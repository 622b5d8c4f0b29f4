package check

import (
	"path"
	"slices"
	"strings"

	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/gitsource"
)

// warnOfUnusedBase names the YAML files in a release's folder of base/ that no release reads,
// such as a secrets.yaml. It needs the outcomes of all releases, since any may name such a file.
func (c *checker) warnOfUnusedBase(outcomes []*outcome) {
	used, folders := map[string]bool{}, map[string]bool{}
	for _, o := range outcomes {
		folders[o.release.Folder] = true
		for _, name := range slices.Concat(o.release.Paths(), o.reads) {
			used[name] = true
		}
	}
	for folder := range folders {
		dir := path.Join(c.repo.Base(), folder)
		entries, _ := c.repo.Snapshot.ReadDir(dir) // most releases have none
		for _, entry := range entries {
			name := path.Join(dir, entry.Name)
			// A file of values may be for a cluster that runs elsewhere, or wait behind a pin.
			if entry.Kind == gitsource.File && environment.MustBeUsed(name) && !strings.HasPrefix(entry.Name, "values.") && !used[name] && !used[dir] {
				c.report.add(problems(Warning, environment.Target{}, failure.New(failure.Config, "no release reads this file").At(name, 0).
					WithHint("of base/%s only values.yaml and values.CLUSTER.yaml count by themselves; list another under values: in release.yaml", folder)))
			}
		}
	}
}
