package environment

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"kedge/internal/failure"
	"kedge/internal/gitsource"
	"kedge/internal/yamlfile"
)

// document is release.yaml or environment.yaml, with the errors found in it so far.
type document struct {
	*yamlfile.File
	errs []error
}

// readDocument decodes as much of a file into spec as it can. It returns an error only if that is nothing.
func readDocument(files gitsource.Files, name string, spec any) (*document, error) {
	data, err := files.ReadFile(name)
	if err != nil {
		return nil, err
	}
	file, err := yamlfile.Parse(failure.Config, name, data)
	if err != nil {
		return nil, err
	}
	d := &document{File: file}
	for _, err := range failure.All(file.Decode(spec)) {
		d.errs = append(d.errs, err)
	}
	return d, nil
}

// key is a path into a document.
type key []string

func (k key) at(index int) key { return k.with(strconv.Itoa(index)) }

func (k key) with(name string) key { return append(slices.Clip(k), name) }

// fail records an error at a key, unless it only follows from one that decoding found there.
func (d *document) fail(at key, format string, args ...any) failure.Noted {
	if d.Misread(at...) {
		return failure.Noted{}
	}
	return failure.Note(&d.errs, d.Errorf(d.Line(at...), format, args...))
}

func (d *document) err() error { return errors.Join(d.errs...) }

// settings returns the defaults, overridden by what the document sets.
func (d *document) settings(defaults Settings, spec settingsSpec, drift Drift) Settings {
	s := Settings{
		Timeout:   cmp.Or(spec.Timeout, defaults.Timeout),
		Wait:      *cmp.Or(spec.Wait, &defaults.Wait),
		Hooks:     *cmp.Or(spec.Hooks, &defaults.Hooks),
		CRDs:      *cmp.Or(spec.CRDs, &defaults.CRDs),
		Adopt:     *cmp.Or(spec.Adopt, &defaults.Adopt),
		History:   cmp.Or(spec.History, defaults.History),
		OnFailure: cmp.Or(spec.OnFailure, defaults.OnFailure),
		Drift:     Drift{Mode: cmp.Or(drift.Mode, defaults.Drift.Mode), Ignore: defaults.Drift.Ignore},
	}
	if drift.Ignore != nil {
		s.Drift.Ignore = drift.Ignore
	}
	for i, ignore := range drift.Ignore {
		d.checkPointers(key{"drift", "ignore"}.at(i).with("paths"), ignore.Paths)
	}
	return s
}

func (d *document) checkPointers(at key, pointers []string) {
	if len(pointers) == 0 {
		d.fail(at, "an ignore rule has no paths").WithHint("add the fields to ignore, such as paths: [/spec/replicas]")
	}
	for i, pointer := range pointers {
		escapes := strings.Count(pointer, "~0") + strings.Count(pointer, "~1")
		if !strings.HasPrefix(pointer, "/") || strings.HasSuffix(pointer, "/") || strings.Count(pointer, "~") != escapes {
			d.fail(at.at(i), "%q is not a JSON pointer to a field", pointer).WithHint("write it as /spec/replicas; a / within a key is ~1")
		}
	}
}

const namespaceRule = "use at most 63 lower-case letters, digits and dashes"

func isNamespace(name string) bool { return len(validation.IsDNS1123Label(name)) == 0 }

func isDNSName(name string, longest int) bool {
	return len(name) <= longest && len(validation.IsDNS1123Subdomain(name)) == 0
}

func (d *document) checkNamespace(namespace string) {
	if namespace != "" && !isNamespace(namespace) {
		d.fail(key{"namespace"}, "%q is not a valid namespace", namespace).WithHint(namespaceRule)
	}
}
