package diff

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kedge/internal/failure"
	"kedge/internal/inputs"
	"kedge/internal/mask"
	"kedge/internal/ownership"
)

// compareRelease fills in what differs between the two sides of a pair.
func (c *comparer) compareRelease(ctx context.Context, p *pair) error {
	r := p.result
	if p.head != nil && p.head.Err != nil {
		return p.head.Err
	}
	if p.base != nil && p.head != nil && p.base.Err == nil {
		r.noteSettings(p.base, p.head)
		if c.untouched(ctx, p) {
			return nil
		}
	}
	var base, head *inputs.Inputs
	var baseErr, err error
	if p.head != nil {
		if head, err = c.resolver.Resolve(ctx, p.head); err != nil {
			return err
		}
		if p.reads = head.Reads.Paths(); p.base != nil && head.Reads.Unchanged(p.base) && p.base.Settings.CRDs == p.head.Settings.CRDs {
			return nil
		}
	}
	if p.base != nil {
		base, baseErr = c.resolver.Resolve(ctx, p.base)
	}
	if base != nil && head != nil {
		if r.noteInputs(base, head); c.resolver.Keys == nil {
			r.noteBooleans(base, head)
		}
		if base.Digest == head.Digest {
			return nil
		}
	}
	before, after, renderErr, err := c.renderBoth(ctx, base, head)
	if baseErr = cmp.Or(baseErr, renderErr); err != nil {
		return err
	} else if baseErr != nil {
		if failure.IsTemporary(baseErr) {
			return baseErr
		}
		r.note("the base commit doesn't render, so what it deployed is unknown: %s", failure.All(baseErr)[0])
	}
	return r.compareRenderings(before, after, c.masker(base, head))
}

// masker knows the secrets of both sides, or their placeholders, which would pass for real values.
func (c *comparer) masker(sides ...*inputs.Inputs) *mask.Masker {
	if c.resolver.Masker == nil {
		return nil
	}
	masker := mask.New()
	for i, in := range sides {
		if in != nil {
			masker.Names(in.Release.Environment, in.Release.Folder, in.Release.Name, in.Release.Namespace, in.Chart.Name)
			masker.Set(fmt.Sprint(i), append(mask.At(in.Values, in.SecretPaths), in.SecretTexts...))
		}
	}
	return masker
}

func (r *Release) compareRenderings(before, after *rendering, masker *mask.Masker) error {
	if before.crds != after.crds {
		if err := cmp.Or(before.add(before.crds, false), after.add(after.crds, false)); err != nil {
			return err
		}
	}
	old := before.index(r.namespace)
	for i, id := range after.identities(r.namespace) {
		if was, existed := old[id]; !existed {
			r.addObject(nil, after.objects[i], masker)
		} else if !bytes.Equal(was.JSON, after.objects[i].JSON) {
			r.addObject(was.Unstructured(), after.objects[i], masker)
		}
		delete(old, id)
	}
	var unwanted []rendered
	for i, id := range before.identities(r.namespace) {
		if _, left := old[id]; left && (!id.hook || r.Action != Removed) {
			unwanted = append(unwanted, before.objects[i])
		}
	}
	r.addUnwanted(unwanted)
	if r.Action == Removed {
		r.warnOfHooks(before.hooks)
	}
	r.warnOfHooks(after.hooks)
	r.warnOfRandomRestarts(after)
	return nil
}

func (r *Release) addObject(before *unstructured.Unstructured, is rendered, masker *mask.Masker) {
	after := is.Unstructured()
	object, differs := compareObject(before, after, masker)
	if object.Hook = is.hook; !differs {
		return
	}
	r.Objects = append(r.Objects, object)
	if before != nil && !is.hook { // a hook is made anew each time
		r.warnOfImmutable(before, after)
	}
}

func (r *Release) addUnwanted(unwanted []rendered) {
	objects := make([]*unstructured.Unstructured, len(unwanted))
	for i, object := range unwanted {
		objects[i] = object.Unstructured()
	}
	kept := ownership.Keep(objects, ownership.Storage{})
	for _, object := range unwanted {
		if reason := kept[object.ID]; reason != "" && !object.hook {
			r.Objects = append(r.Objects, Object{ID: object.ID, Action: Kept, Detail: reason})
		} else {
			r.Objects = append(r.Objects, Object{ID: object.ID, Action: Removed, Hook: object.hook})
		}
	}
}

// warnOfRandomRestarts covers what hiding noise would otherwise hide: a checksum
// over a random password changes as well when something real in the same file does.
func (r *Release) warnOfRandomRestarts(after *rendering) {
	if len(r.Objects) == 0 {
		return
	}
	for _, object := range after.objects {
		certain := func(o Object) bool {
			return o.ID == object.ID && (o.Action == Added || slices.ContainsFunc(o.Fields, inPodTemplate))
		}
		if !runsPods(object.ID) || object.hook || slices.ContainsFunc(r.Objects, certain) {
			continue
		}
		template, _, _ := unstructured.NestedFieldNoCopy(object.Unstructured().Object, "spec", "template")
		if encoded, _ := json.Marshal(template); bytes.Contains(encoded, []byte(random)) {
			r.warn(Restart, "%s may restart its pods: their template has a generated value", object.ID)
		}
	}
}
