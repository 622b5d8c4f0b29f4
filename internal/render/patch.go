package render

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/kustomize/api/filters/patchjson6902"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"

	"kedge/internal/failure"
	"kedge/internal/manifest"
)

// edit is one patch, ready to apply. Patches are applied object by object and
// not by a kustomize build, which would refuse a hook that shares its name with
// an ordinary object or has only a generateName, and would reformat everything.
type edit struct {
	selects func(manifest.Object) (bool, error)
	apply   func(*resource.Resource) error
	// object is what a patch without a target names. It must exist.
	object string
}

func applyPatches(documents []document, patches []Patch, namespace string) ([]document, error) {
	if len(patches) == 0 {
		return documents, nil
	}
	documents, err := unpackLists(documents)
	if err != nil {
		return nil, err
	}
	for i, patch := range patches {
		edits, err := patch.edits(namespace)
		for _, e := range edits {
			err = cmp.Or(err, e.applyTo(documents))
		}
		if err != nil {
			return nil, failure.New(failure.Template, "patch %d: %w", i+1, err).At(patch.File, patch.Line)
		}
	}
	return documents, nil
}

// unpackLists gives each object a document of its own.
func unpackLists(documents []document) ([]document, error) {
	var unpacked []document
	for _, d := range documents {
		if len(d.objects) <= 1 {
			unpacked = append(unpacked, d)
			continue
		}
		for _, object := range d.objects {
			item, err := documentFromJSON(d.source, object.JSON)
			if err != nil {
				return nil, err
			}
			unpacked = append(unpacked, item)
		}
	}
	return unpacked, nil
}

func documentFromJSON(source string, encoded []byte) (document, error) {
	text, err := yaml.JSONToYAML(encoded)
	if err != nil {
		return document{}, err
	}
	return newDocument(source, strings.TrimSuffix(string(text), "\n"))
}

func (p Patch) edits(namespace string) ([]edit, error) {
	var shape any
	if yaml.Unmarshal([]byte(p.Patch), &shape) == nil && shape == nil {
		return nil, errors.New("it is empty")
	}
	if _, isJSONPatch := shape.([]any); isJSONPatch {
		if p.Target == nil {
			return nil, errors.New("a JSON patch needs a target")
		}
		operations, err := yaml.YAMLToJSON([]byte(p.Patch))
		filter := patchjson6902.Filter{Patch: string(operations)}
		return []edit{{selects: p.Target.selects(namespace), apply: func(r *resource.Resource) error { return r.ApplyFilter(filter) }}}, err
	}
	var edits []edit
	for _, text := range splitDocuments(p.Patch) {
		node, err := kyaml.Parse(text)
		if errors.Is(err, io.EOF) { // comments only
			continue
		}
		if err != nil {
			return nil, err
		}
		if node.YNode().Kind != kyaml.MappingNode {
			return nil, errors.New("it is neither a strategic merge patch nor a list of JSON patch operations")
		}
		edits = append(edits, p.strategicMerge(&resource.Resource{RNode: *node}, namespace))
	}
	return edits, nil
}

func (p Patch) strategicMerge(patch *resource.Resource, namespace string) edit {
	if p.Options["allowNameChange"] {
		patch.AllowNameChange()
	}
	if p.Options["allowKindChange"] {
		patch.AllowKindChange()
	}
	e := edit{apply: func(r *resource.Resource) error {
		own := patch.DeepCopy()
		own.SetApiVersion(r.GetApiVersion())
		if own.GetKind() == "" {
			own.SetKind(r.GetKind())
		}
		return r.ApplySmPatch(own)
	}}
	if p.Target != nil {
		e.selects = p.Target.selects(namespace)
		return e
	}
	named := manifest.ID{Group: patch.GetGvk().Group, Kind: patch.GetKind(), Namespace: patch.GetNamespace(), Name: patch.GetName()}
	e.object = named.String()
	e.selects = func(o manifest.Object) (bool, error) {
		return o.ID.GroupKind() == named.GroupKind() && o.ID.Name == named.Name &&
			cmp.Or(o.ID.Namespace, namespace) == cmp.Or(named.Namespace, namespace), nil
	}
	return e
}

// selects takes an object without a namespace to be in the release's.
func (s *Selector) selects(namespace string) func(manifest.Object) (bool, error) {
	id := resid.ResId{Group: s.Group, Version: s.Version, Kind: s.Kind, Name: s.Name, Namespace: s.Namespace}
	pattern, err := types.NewSelectorRegex(&types.Selector{ResId: id})
	return func(o manifest.Object) (bool, error) {
		if err != nil || !pattern.MatchGvk(resid.Gvk{Group: o.ID.Group, Version: o.Version, Kind: o.ID.Kind}) ||
			!pattern.MatchName(o.ID.Name) || !pattern.MatchNamespace(cmp.Or(o.ID.Namespace, namespace)) {
			return false, err
		}
		u := o.Unstructured()
		byLabels, labelsErr := labels.Parse(s.LabelSelector)
		byAnnotations, annotationsErr := labels.Parse(s.AnnotationSelector)
		if err := errors.Join(labelsErr, annotationsErr); err != nil {
			return false, err
		}
		return byLabels.Matches(labels.Set(u.GetLabels())) && byAnnotations.Matches(labels.Set(u.GetAnnotations())), nil
	}
}

func (e edit) applyTo(documents []document) error {
	found := false
	for i, d := range documents {
		if len(d.objects) == 0 {
			continue
		}
		selected, err := e.selects(d.objects[0])
		if err != nil {
			return fmt.Errorf("its target is invalid: %w", err)
		}
		if !selected {
			continue
		}
		found = true
		if documents[i], err = e.patched(d); err != nil {
			return fmt.Errorf("%s: %w", d.objects[0].ID, err)
		}
	}
	if !found && e.object != "" {
		return fmt.Errorf("the release renders no %s", e.object)
	}
	return nil
}

func (e edit) patched(d document) (document, error) {
	node, err := kyaml.Parse(string(d.objects[0].JSON))
	if err != nil {
		return d, err
	}
	r := &resource.Resource{RNode: *node}
	if err := e.apply(r); err != nil {
		return d, err
	}
	if r.IsNilOrEmpty() {
		return document{source: d.source, text: "# deleted by a patch"}, nil
	}
	r.RemoveBuildAnnotations()
	if r.GetName() == "" { // kustomize writes an empty one beside a generateName
		if err := r.PipeE(kyaml.Lookup("metadata"), kyaml.Clear("name")); err != nil {
			return d, err
		}
	}
	encoded, err := r.MarshalJSON()
	if err != nil {
		return d, err
	}
	return documentFromJSON(d.source, encoded)
}
