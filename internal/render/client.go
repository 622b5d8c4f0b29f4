package render

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"kedge/internal/chart"
	"kedge/internal/failure"
	"kedge/internal/gotmpl"
)

// Render gives what Helm would for the request, with its patches applied.
func (p *Pool) Render(ctx context.Context, request Request) (*Result, error) {
	values, err := json.Marshal(request.Values)
	if err != nil {
		return nil, failure.New(failure.Values, "encoding the values: %w", err)
	}
	j := &renderJob{
		CapabilitiesKey: p.keyOf(request.Capabilities), KubeVersion: request.KubeVersion, APIVersions: request.APIVersions,
		Name: request.Name, Namespace: request.Namespace,
		Revision: max(request.Revision, 1), Upgrade: request.Upgrade, RawCRDs: request.RawCRDs,
		Values: values, Patches: request.Patches, Placeholders: request.Placeholders,
	}
	if len(request.Chart.Manifests) == 0 {
		j.ChartKey = request.Chart.Digest + request.Chart.Dir
	}
	lookupFailed := false
	done, err := p.run(ctx, request.Chart.Digest, request.OnSlow, job{Render: j}, func(ctx context.Context, q question) answer {
		a := request.respond(ctx, q)
		lookupFailed = lookupFailed || a.Err != ""
		return a
	})
	switch {
	case err != nil:
		return nil, blame(err, request.Chart.Dir)
	case len(done.Faults) > 0:
		return nil, fromFaults(done.Faults, lookupFailed)
	}
	out := done.Output
	result := &Result{
		Manifest: string(out.Manifest), Objects: out.Objects, Hooks: out.Hooks,
		CRDs: out.CRDs, RawCRDs: joinFiles(out.RawCRDs), Notes: out.Notes, Defaults: out.Defaults,
	}
	return result, json.Unmarshal(out.Metadata, &result.Metadata)
}

func joinFiles(files []chart.File) string {
	size := 0
	for _, file := range files {
		size += len(DocumentStart) + len(file.Name) + len(file.Data) + len("\n\n")
	}
	var stream strings.Builder
	stream.Grow(size)
	for _, file := range files {
		stream.WriteString(DocumentStart + file.Name + "\n")
		stream.Write(file.Data)
		stream.WriteByte('\n')
	}
	return stream.String()
}

func (r *Request) respond(ctx context.Context, q question) answer {
	switch {
	case q.Topic == askChart:
		pkg := *r.Chart // sending empties what it sends
		pkg.Files = slices.Clone(pkg.Files)
		return answer{Chart: &pkg}
	case q.Topic == askCapabilities:
		return answer{Capabilities: r.Capabilities}
	case r.Lookup == nil:
		return answer{}
	}
	found, err := r.Lookup(ctx, q.APIVersion, q.Kind, q.Namespace, q.Name)
	if err != nil || len(found) == 0 {
		return answerWith(nil, err)
	}
	return answerWith(json.Marshal(found))
}

// Execute runs a templated values file. See package gotmpl for what it may use.
func (p *Pool) Execute(ctx context.Context, t Template) ([]byte, error) {
	data, err := json.Marshal(t.Data)
	if err != nil {
		return nil, failure.New(failure.Values, "encoding the template's data: %w", err).At(t.File, 0)
	}
	j := job{Template: &gotmpl.Template{Name: t.File, Text: t.Text, Data: data}}
	done, err := p.run(ctx, t.File, nil, j, func(_ context.Context, q question) answer {
		return answerWith(t.ReadFile(q.Name))
	})
	if err != nil {
		return nil, blame(err, t.File)
	}
	return done.Text, fromFaults(done.Faults, false)
}

func answerWith(data []byte, err error) answer {
	if err != nil {
		return answer{Err: err.Error()}
	}
	return answer{Data: data}
}

// blame names the file or folder that a worker died of.
func blame(err error, file string) error {
	if e, ok := errors.AsType[*failure.Error](err); ok {
		return e.At(file, 0)
	}
	return err
}
