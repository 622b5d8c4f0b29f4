package render

import (
	"errors"

	releasev1 "helm.sh/helm/v4/pkg/release/v1"

	"kedge/internal/chart"
	"kedge/internal/failure"
	"kedge/internal/gotmpl"
	"kedge/internal/manifest"
)

// The parent and a worker speak over the worker's standard input and
// output. The parent sends a job. The worker sends replies with a question,
// each of which gets an answer, and then one without. Values travel as JSON.

type job struct {
	Render   *renderJob
	Template *gotmpl.Template
}

func (*job) bulk() []*[]byte { return nil }

type renderJob struct {
	// ChartKey and CapabilitiesKey tell a worker whether it has those already.
	ChartKey        string // empty for manifests, which may hold secrets and are not kept
	CapabilitiesKey uint64 // 0 for Helm's defaults
	KubeVersion     string
	APIVersions     []string
	Name, Namespace string
	Revision        int
	Upgrade         bool
	RawCRDs         bool
	Values          []byte
	Patches         []Patch
	Placeholders    [][]string
}

type topic int

const (
	askChart topic = iota + 1
	askCapabilities
	askLookup
	askFile
)

type question struct {
	Topic                             topic
	APIVersion, Kind, Namespace, Name string
}

type answer struct {
	Chart        *chart.Package
	Capabilities *Capabilities
	Data         []byte
	Err          string
}

func (a *answer) bulk() []*[]byte {
	blobs := []*[]byte{&a.Data}
	if a.Chart != nil {
		blobs = appendData(append(blobs, &a.Chart.Archive), a.Chart.Files)
	}
	return blobs
}

func appendData(blobs []*[]byte, files []chart.File) []*[]byte {
	for i := range files {
		blobs = append(blobs, &files[i].Data)
	}
	return blobs
}

type reply struct {
	Question *question
	Faults   []fault
	Output   output
	Text     []byte
}

func (r *reply) bulk() []*[]byte {
	blobs := appendData([]*[]byte{&r.Text, &r.Output.Manifest, &r.Output.Defaults}, r.Output.RawCRDs)
	for _, objects := range [][]manifest.Object{r.Output.Objects, r.Output.CRDs} {
		for i := range objects {
			blobs = append(blobs, &objects[i].JSON)
		}
	}
	return blobs
}

// output is a Result in a form that gob can carry.
type output struct {
	Manifest           []byte
	Notes              string
	RawCRDs            []chart.File
	Objects, CRDs      []manifest.Object
	Hooks              []*releasev1.Hook
	Metadata, Defaults []byte
}

// fault is a failure.Error in a form that gob can carry.
type fault struct {
	Stage               failure.Stage
	File, Message, Hint string
	Line                int
	Violation           *Violation
}

func toFaults(err error) []fault {
	var faults []fault
	for _, e := range failure.All(err) {
		f := fault{Stage: e.Stage, File: e.File, Line: e.Line, Message: e.Err.Error(), Hint: e.Hint}
		if f.Stage == "" {
			f.Stage = failure.Template
		}
		f.Violation, _ = errors.AsType[*Violation](e.Err)
		faults = append(faults, f)
	}
	return faults
}

func fromFaults(faults []fault, temporary bool) error {
	errs := make([]error, len(faults))
	for i, f := range faults {
		e := &failure.Error{Stage: f.Stage, File: f.File, Line: f.Line, Err: errors.New(f.Message), Hint: f.Hint, Temporary: temporary}
		if f.Violation != nil {
			e.Err = f.Violation
		}
		errs[i] = e
	}
	if len(errs) == 1 {
		return errs[0]
	}
	return errors.Join(errs...)
}
