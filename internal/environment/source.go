package environment

import (
	"net/url"
	"slices"
	"strings"

	"kedge/internal/chart"
	"kedge/internal/failure"
	"kedge/internal/render"
	"kedge/internal/spelling"
	"kedge/internal/yamlfile"
)

func (f *folder) readSource() {
	spec := f.spec.Chart
	f.SourceLine = max(f.doc.Line("chart"), f.doc.Line("manifests"))
	switch {
	case f.doc.Misread("chart") || f.doc.Misread("manifests"):
	case spec != nil && f.spec.Manifests != "":
		f.doc.fail(key{"manifests"}, "a release has either a chart or manifests").WithHint("remove one, or make two releases")
	case f.spec.Manifests != "":
		f.Manifests, _, _ = f.locate(key{"manifests"}, f.spec.Manifests)
	case spec == nil:
		f.doc.fail(key{"chart"}, "the release has no source").
			WithHint("add chart: {path: /charts/NAME}, chart: {repo: URL, name: NAME, version: VERSION} or manifests: ./FOLDER")
	case spec.Path == "":
		f.readRemoteChart(spec)
	case *spec != chartSpec{Path: spec.Path}:
		f.doc.fail(key{"chart", "path"}, "a chart with a path takes no repo, name, version or digest").
			WithHint("keep path for a chart in this repository, or the others for a fetched one")
	default:
		f.Chart.Path, _, _ = f.locate(key{"chart", "path"}, spec.Path)
	}
}

func (f *folder) readRemoteChart(spec *chartSpec) {
	at := key{"chart"}
	address, err := url.Parse(spec.Repo)
	switch {
	case spec.Repo == "":
		f.doc.fail(at, "the chart has neither a path nor a repo").WithHint("add path: /charts/NAME, or repo: with an https:// or oci:// address")
		return
	case err != nil || address.Host == "" || !slices.Contains([]string{"https", "http", "oci"}, address.Scheme):
		f.doc.fail(at.with("repo"), "the chart's repo is not an https://, http:// or oci:// address").
			WithHint("give the address itself, not a name from helm repo add")
		return
	case address.User != nil:
		f.doc.fail(at.with("repo"), "the chart's repo has credentials in its address").WithHint("remove them from Git, and give them to kedge; see kedge run --help")
		return
	}
	if spec.Name == "" {
		f.doc.fail(at.with("name"), "the chart has no name").WithHint("add name: under chart:; repo is the address without the chart's name")
	}
	if spec.Version == "" {
		f.doc.fail(at.with("version"), "the chart has no version").WithHint("add an exact version: under chart:")
	}
	if sum, named := strings.CutPrefix(spec.Digest, "sha256:"); spec.Digest != "" && (!named || len(sum) != 64 || !isHex(sum)) {
		f.doc.fail(at.with("digest"), "the chart's digest is malformed").WithHint("write sha256: and 64 hexadecimal digits")
	}
	f.Chart = chart.Ref{Repo: spec.Repo, Name: spec.Name, Version: spec.Version, Digest: spec.Digest}
}

func isHex(text string) bool { return strings.Trim(text, "0123456789abcdef") == "" }

func (f *folder) readPatches() {
	options := []string{"allowNameChange", "allowKindChange"}
	for i, spec := range f.spec.Patches {
		at := key{"patches"}.at(i)
		patch := render.Patch{Patch: spec.Patch, Target: spec.Target, Options: spec.Options, File: f.File, Line: f.doc.Line(at...)}
		for option := range spec.Options {
			if !slices.Contains(options, option) {
				f.doc.fail(at.with("options").with(option), "unknown key %q", option).WithHint("%s", spelling.Hint(option, options))
			}
		}
		if (spec.Patch == "") == (spec.Path == "") {
			f.doc.fail(at, "a patch needs either patch or path").WithHint("write the patch as text under patch: |, or name its file with path:")
		} else if spec.Path != "" {
			f.readPatchFile(at.with("path"), spec.Path, &patch)
		}
		f.Patches = append(f.Patches, patch)
	}
}

func (f *folder) readPatchFile(at key, written string, patch *render.Patch) {
	located, _, exists := f.locate(at, written)
	if !exists {
		return
	}
	patch.File, patch.Line = located, 0
	data, err := f.files.ReadFile(located)
	if err != nil {
		f.doc.errs = append(f.doc.errs, err)
		return
	}
	file, err := yamlfile.Parse(failure.Config, located, data)
	if err != nil {
		f.doc.errs = append(f.doc.errs, err)
		return
	}
	patch.Patch = string(file.Text)
}
