package promote_test

import (
	"os"
	"testing"

	"kedge/internal/environment"
	"kedge/internal/promote"
	"kedge/internal/testbed/gittest"
)

func TestWhateverAPinHoldsBackWaitsForPromotion(t *testing.T) {
	const library = "apiVersion: v2\nname: lib\nversion: 1.0.0\ntype: library\n"
	const object = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}\n"
	for name, row := range map[string]struct {
		files       files
		link, leads string
		shared      string
	}{
		"the file of a later cluster": {
			files: files{prodConfig: "promoteFrom: staging\nclusters: {eu: {}, us: {}}\n"}, shared: "base/web/values.us.yaml",
		},
		"a file behind a link": {
			files: files{"shared/web.yaml": "v: 1\n", webValues: gittest.Deleted},
			link:  webValues, leads: "../../../shared/web.yaml", shared: "shared/web.yaml",
		},
		"a library chart": {
			files: files{
				"charts/app/Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies: [{name: lib, version: 1.0.0, repository: 'file://../lib'}]\n",
				"charts/lib/Chart.yaml": library,
			},
			shared: "charts/lib/values.yaml",
		},
		"a plain manifest named secrets.yaml": {
			files:  files{webRelease: "manifests: /objects\n", webValues: gittest.Deleted, "objects/secrets.yaml": object},
			shared: "objects/secrets.yaml",
		},
		"a kustomization's base": {
			files: files{
				webRelease: "manifests: .\n", webValues: gittest.Deleted, "environments/prod/web/kustomization.yaml": "resources: [../../../objects]\n",
				"objects/kustomization.yaml": "resources: [config.yaml]\n", "objects/config.yaml": object,
			},
			shared: "objects/config.yaml",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			s.Write(files{"environments/staging/web/release.yaml": localChart, prodConfig: "promoteFrom: staging\n"})
			s.Write(row.files)
			if row.link != "" {
				s.check(os.Symlink(row.leads, s.Dir+"/"+row.link))
			}
			s.Commit("Arrange", nil)
			plan, err := planner.Pin(t.Context(), s.head(), promote.Pinning{Target: web})
			s.check(err)
			s.apply(plan, webRelease)
			s.Commit("Change what is shared", files{row.shared: "{apiVersion: v1, kind: ConfigMap, metadata: {name: d}, v: 2}\n"})

			matrix, err := promote.ReadMatrix(environment.NewLoader(), s.head())
			s.check(err)
			s.says(matrix.Releases[1].Cells["prod"].Waiting, row.shared)
			plan, err = planner.Pin(t.Context(), s.head(), promote.Pinning{Target: web, Remove: true})
			s.check(err)
			s.says(plan.Releases, row.shared)
			plan, err = planner.Promote(t.Context(), s.head(), toProd)
			s.check(err)
			s.apply(plan, webRelease)
			s.says(plan.Releases, row.shared)
		})
	}
}
