package render

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"

	"kedge/internal/failure"
	"kedge/internal/manifest"
	"kedge/internal/secrets"
)

// DocumentStart begins each document of a manifest. The name of its template follows.
const DocumentStart = "---\n# Source: "

// maxOutput bounds what a release renders, as text and again as objects, in which aliases are expanded.
const maxOutput = 32 << 20

func checkOutputSize(size int) error {
	if size > maxOutput {
		return failure.New(failure.Template, "the rendered output is larger than the limit of %d MiB", maxOutput>>20)
	}
	return nil
}

// fill patches the documents, sorts them into Helm's install order and sets the hooks apart.
func (out *output) fill(j *renderJob, documents []document, metadata *chartv2.Metadata, defaults map[string]any) error {
	documents, err := applyPatches(documents, j.Patches, j.Namespace)
	if err != nil {
		return err
	}
	if err := checkDocuments(documents, out.CRDs); err != nil {
		return err
	}
	slices.SortStableFunc(documents, func(a, b document) int { return compareKinds(a.kind(), b.kind()) })
	var stream bytes.Buffer
	for _, d := range documents {
		hooks, isHook, err := d.asHook()
		if err != nil {
			return err
		}
		if isHook {
			out.Hooks = append(out.Hooks, hooks...)
			continue
		}
		fmt.Fprintf(&stream, "%s%s\n%s\n", DocumentStart, d.source, d.text)
		out.Objects = append(out.Objects, d.objects...)
	}
	out.Manifest = stream.Bytes()
	if out.Metadata, err = json.Marshal(metadata); err != nil {
		return err
	}
	out.Defaults, err = json.Marshal(defaults)
	return err
}

func checkDocuments(documents []document, crds []manifest.Object) error {
	size := 0
	for _, crd := range crds {
		size += len(crd.JSON)
	}
	for _, d := range documents {
		for _, object := range d.objects {
			if secrets.IsEncrypted(object.JSON) || secrets.HasEncodedCiphertext(object.JSON) {
				return failure.New(failure.Template, "%s: %s holds text that sops encrypted and nothing decrypted", d.source, object.ID).
					WithHint("keep encrypted values in the release's secrets.yaml, with their sops metadata")
			}
			size += len(object.JSON)
		}
	}
	return checkOutputSize(size)
}

func (d document) kind() string {
	switch len(d.objects) {
	case 0:
		return ""
	case 1:
		return d.objects[0].ID.Kind
	}
	return "List"
}

// compareKinds is Helm's install order, in which the kinds that it doesn't know come last, by name.
func compareKinds(a, b string) int {
	rank := func(kind string) uint { return uint(slices.Index(releaseutil.InstallOrder, kind)) }
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b))
}

// asHook lets Helm read the few documents that mention a hook. It drops a hook with an unknown event.
func (d document) asHook() (hooks []*releasev1.Hook, isHook bool, err error) {
	if len(d.objects) != 1 || !bytes.Contains(d.objects[0].JSON, []byte(`"`+releasev1.HookAnnotation+`":`)) {
		return nil, false, nil
	}
	hooks, ordinary, err := releaseutil.SortManifests(map[string]string{"hook": d.text}, nil, nil)
	if err != nil {
		return nil, false, failure.New(failure.Template, "%s: the annotations of %s are not all strings", d.source, d.objects[0].ID)
	}
	for _, hook := range hooks {
		hook.Path = d.source
	}
	return hooks, len(ordinary) == 0, nil
}
