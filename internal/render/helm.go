package render

import (
	"context"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"text/template"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"kedge/internal/failure"
)

const notesFile = "NOTES.txt"

// renderChart takes the steps of Helm's install action, in its order.
func (w *worker) renderChart(j *renderJob) (output, error) {
	loaded, err := w.chart(j.ChartKey)
	if err != nil {
		return output{}, err
	}
	var values map[string]any
	if err := json.Unmarshal(j.Values, &values); err != nil { // numbers become floats, as in Helm
		return output{}, err
	}
	root := copyChart(loaded.chart)
	if err := chartutil.ProcessDependencies(root, values); err != nil {
		return output{}, valuesFailure(err)
	}

	// CRDs can be most of a chart, so they are parsed beside the templates.
	crds := sync.OnceValues(func() (output, error) { return loaded.definitions(root, j.RawCRDs) })
	go crds()    //nolint:errcheck // the result is taken below
	defer crds() //nolint:errcheck // no job may outlast its reply

	capabilities, err := w.capabilitiesFor(j, crds)
	if err != nil {
		return output{}, err
	}
	files, err := w.runTemplates(j, loaded, root, values, capabilities)
	if err != nil {
		return output{}, err
	}
	notes := files[path.Join(root.Name(), "templates", notesFile)]
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasSuffix(name, notesFile) })
	documents, err := parseRendered(files, loaded.originsIn(root))
	if err != nil {
		return output{}, err
	}
	out, err := crds()
	if err != nil {
		return output{}, err
	}
	out.Notes = notes
	err = out.fill(j, documents, root.Metadata, root.Values)
	return out, err
}

func (w *worker) runTemplates(j *renderJob, loaded *loadedChart, root *chartv2.Chart, values map[string]any, capabilities *common.Capabilities) (map[string]string, error) {
	if wanted := root.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, capabilities.KubeVersion.String()) {
		return nil, failure.New(failure.Template, "chart %s requires kubeVersion %s, and Kubernetes is %s", root.Name(), wanted, capabilities.KubeVersion.Version)
	}
	release := common.ReleaseOptions{Name: j.Name, Namespace: j.Namespace, Revision: j.Revision, IsInstall: !j.Upgrade, IsUpgrade: j.Upgrade}
	const skipSchemas = true // Helm compiles them anew each time, and lets $ref read any file or URL
	top, err := commonutil.ToRenderValuesWithSchemaValidation(root, values, release, capabilities, skipSchemas)
	if err != nil {
		return nil, valuesFailure(err)
	}
	merged, _ := top["Values"].(common.Values)
	if err := loaded.validate(root, merged, nil, j.Placeholders); err != nil {
		return nil, err
	}
	renderer := engine.Engine{CustomTemplateFuncs: template.FuncMap{"lookup": w.lookup()}}
	files, err := renderer.RenderWithContext(context.Background(), root, top)
	if err != nil {
		return nil, explain(err, loaded.originsIn(root))
	}
	size := 0
	for _, text := range files {
		size += len(text)
	}
	return files, checkOutputSize(size)
}

// valuesFailure rewords the one error of Helm's merging, which prints the value.
func valuesFailure(err error) error {
	if rest, ok := strings.CutPrefix(err.Error(), "type mismatch on "); ok {
		subchart, _, _ := strings.Cut(rest, ":")
		message := subchart + " must be a map, for it holds the values of the subchart of that name"
		return &failure.Error{Stage: failure.Values, Err: &Violation{Path: []string{subchart}, Message: message, Bare: message}}
	}
	return &failure.Error{Stage: failure.Values, Err: err}
}

// lookup returns the template function for one render. It asks each question
// once, for library charts look up the same Secret again and again.
func (w *worker) lookup() func(apiVersion, kind, namespace, name string) (map[string]any, error) {
	answers := map[question]answer{}
	return func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		q := question{Topic: askLookup, APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name}
		if _, asked := answers[q]; !asked {
			answers[q] = w.ask(q)
		}
		found := map[string]any{}
		data, err := answers[q].data()
		if len(data) > 0 {
			err = kubejson.Unmarshal(data, &found)
		}
		return found, err
	}
}

func (w *worker) capabilitiesFor(j *renderJob, crds func() (output, error)) (*common.Capabilities, error) {
	if j.CapabilitiesKey == 0 {
		return helmCapabilities(Capabilities{KubeVersion: j.KubeVersion, APIVersions: append(slices.Clip(common.DefaultVersionSet), j.APIVersions...)})
	}
	if j.CapabilitiesKey != w.capabilitiesKey {
		capabilities, err := helmCapabilities(*w.ask(question{Topic: askCapabilities}).Capabilities)
		if err != nil {
			return nil, err
		}
		w.capabilities, w.capabilitiesKey = capabilities, j.CapabilitiesKey
	}
	own, err := crds()
	capabilities := w.capabilities.Copy()
	capabilities.APIVersions = append(slices.Clip(capabilities.APIVersions), servedVersions(own.CRDs)...)
	return capabilities, err
}

func helmCapabilities(given Capabilities) (*common.Capabilities, error) {
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.APIVersions = given.APIVersions
	if given.KubeVersion != "" {
		version, err := common.ParseKubeVersion(given.KubeVersion)
		if err != nil {
			return nil, failure.New(failure.Config, "%q is not a Kubernetes version such as 1.34.0", given.KubeVersion)
		}
		capabilities.KubeVersion = *version
	}
	return capabilities, nil
}
