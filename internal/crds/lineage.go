// Package crds installs the definitions in a chart's crds/ folder. Releases share
// them: any may upgrade one, and none downgrades or deletes it.
package crds

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// The annotations that tell where a definition came from.
const (
	chartAnnotation = "kedge.dev/crd-chart"
	// copiesAnnotation lists digests of the copies that were applied, the current one last.
	copiesAnnotation = "kedge.dev/crd-copies"
	rememberedCopies = 30
)

// Source is the chart that ships a copy of a definition.
type Source struct{ Name, Version string }

func (s Source) String() string { return s.Name + "@" + s.Version }

func digestOf(encoded []byte) string {
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:8])
}

func copiesOf(live *unstructured.Unstructured) []string {
	return strings.Fields(live.GetAnnotations()[copiesAnnotation])
}

// isNewer decides whether a copy that was never applied may replace the live
// definition. Chart versions order the copies of one chart. Between charts only
// the schemas can: a newer copy knows all that the live one does, and more.
func isNewer(shipped, live *unstructured.Unstructured, source Source) bool {
	shippedShape, liveShape := shapeOf(shipped), shapeOf(live)
	adds, drops := exceeds(shippedShape, liveShape), exceeds(liveShape, shippedShape)
	name, version, _ := strings.Cut(live.GetAnnotations()[chartAnnotation], "@")
	shippedVersion, shippedErr := semver.NewVersion(source.Version)
	liveVersion, liveErr := semver.NewVersion(version)
	switch {
	case name == "":
		return !drops
	case name != source.Name || shippedErr != nil || liveErr != nil:
		return adds && !drops
	case shippedVersion.GreaterThan(liveVersion):
		return adds || !drops
	default:
		return shippedVersion.Equal(liveVersion) && !drops
	}
}

func exceeds(a, b map[string]bool) bool {
	for path := range a {
		if !b[path] {
			return true
		}
	}
	return false
}

// shapeOf lists a definition's versions, and in each the fields and the values of enums.
func shapeOf(definition *unstructured.Unstructured) map[string]bool {
	shape := map[string]bool{}
	var walk func(path string, node any)
	walk = func(path string, node any) {
		schema, isSchema := node.(map[string]any)
		if !isSchema {
			return
		}
		shape[path] = true
		properties, _ := schema["properties"].(map[string]any)
		for name, property := range properties {
			walk(path+"."+name, property)
		}
		choices, _ := schema["enum"].([]any)
		for _, choice := range choices {
			shape[fmt.Sprint(path, "=", choice)] = true
		}
		walk(path+"[]", schema["items"])
		walk(path+"{}", schema["additionalProperties"])
	}
	versions, _, _ := unstructured.NestedFieldNoCopy(definition.Object, "spec", "versions")
	list, _ := versions.([]any)
	for _, item := range list {
		version, _ := item.(map[string]any)
		root, _, _ := unstructured.NestedFieldNoCopy(version, "schema", "openAPIV3Schema")
		walk(fmt.Sprint(version["name"]), root)
	}
	return shape
}

// stamp notes on a copy where it comes from and which copies went before it.
func stamp(shipped *unstructured.Unstructured, source Source, earlier []string, digest string) {
	copies := append(slices.Clone(earlier[max(0, len(earlier)-rememberedCopies):]), digest)
	annotations := shipped.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[chartAnnotation], annotations[copiesAnnotation] = source.String(), strings.Join(copies, " ")
	shipped.SetAnnotations(annotations)
}
