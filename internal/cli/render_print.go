package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"

	"kedge/internal/manifest"
	"kedge/internal/mask"
	"kedge/internal/render"
)

// printout is one release, masked: as YAML texts if its CRDs are raw, else as JSON items.
type printout struct {
	texts []string
	items []json.RawMessage
}

// printAll writes YAML piece by piece, for CRDs alone can be many MiB.
func printAll(out *output, printouts []printout) error {
	items := []json.RawMessage{}
	for _, p := range printouts {
		items = append(items, p.items...)
		for _, text := range p.texts {
			if _, err := io.WriteString(out.app.stdout, text); err != nil {
				return err
			}
		}
	}
	if out.format != formatJSON {
		return nil
	}
	return out.printJSON(listOf(items))
}

func jsonPrintout(masker *mask.Masker, result *render.Result, hooks string) (printout, error) {
	hookObjects, err := manifest.Parse(hooks)
	if err != nil {
		return printout{}, err
	}
	var p printout
	for _, object := range slices.Concat(result.CRDs, result.Objects, hookObjects) {
		item, err := json.Marshal(masker.Object(object.Unstructured()))
		if err != nil {
			return printout{}, err
		}
		p.items = append(p.items, item)
	}
	return p, nil
}

var secretKind = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`kind["']?\s*:\s*(?:\*|(?:[&!]\S+\s+)*["']?Secret(?:List)?\b)`)
})

// withoutSecretData rewrites the documents that hold Secrets and leaves the text of all others.
func withoutSecretData(masker *mask.Masker, stream string) (string, error) {
	if masker == nil || !secretKind().MatchString(stream) {
		return stream, nil
	}
	var masked strings.Builder
	masked.Grow(len(stream))
	for stream != "" {
		end := len(stream)
		if next := strings.Index(stream, "\n"+render.DocumentStart); next >= 0 {
			end = next + 1
		}
		document := stream[:end]
		stream = stream[end:]
		if !secretKind().MatchString(document) {
			masked.WriteString(document)
			continue
		}
		objects, err := manifest.Parse(document)
		if err != nil {
			return "", err
		}
		for _, object := range objects {
			text, err := yaml.Marshal(masker.Object(object.Unstructured()).Object)
			if err != nil {
				return "", err
			}
			fmt.Fprintf(&masked, "%s%s\n%s", render.DocumentStart, object.Source, text)
		}
	}
	return masked.String(), nil
}
