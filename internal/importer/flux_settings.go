package importer

import (
	"cmp"
	"fmt"
	"strings"

	"kedge/internal/environment"
	"kedge/internal/revision"
)

// translateFlux carries the HelmRelease's settings over.
func (r *release) translateFlux(folders map[revision.Key]string) {
	spec, file := r.flux.Spec, &r.file
	file.Timeout, file.History = spec.Timeout, spec.MaxHistory
	if spec.Upgrade.DisableWait {
		file.Wait = new(false)
	}
	if spec.Upgrade.DisableHooks {
		file.Hooks = new(false)
	}
	if spec.Install.CRDs == "Skip" {
		file.CRDs = new(false)
	}
	if remediation := spec.Upgrade.Remediation; remediation.Retries != 0 || remediation.RemediateLastFailure {
		file.OnFailure = environment.Restore
	}
	for _, dependency := range spec.DependsOn {
		key := revision.Key{Namespace: cmp.Or(dependency.Namespace, r.flux.Metadata.Namespace), Name: dependency.Name}
		if folder := folders[key]; folder != "" {
			file.DependsOn = append(file.DependsOn, folder)
		} else {
			r.note("it depends on HelmRelease %s, which isn't part of this import, so dependsOn lacks it", key)
		}
	}
	if spec.ServiceAccountName != "" {
		r.note("Flux applies it as ServiceAccount %s; in kedge the operator binds an environment to one", spec.ServiceAccountName)
	}
	if spec.CommonMetadata != nil {
		r.lacks("commonMetadata", "patches")
	}
	r.translateDrift()
	r.translatePatches()
	r.todo("retire HelmRelease %s without an uninstall: set spec.suspend: true, in Flux's repository too, and only then delete it", r.flux.Metadata)
}

// lacks withholds adopt, because a sync without that part would change what runs.
func (r *release) lacks(part, replacement string) {
	r.file.Adopt = false
	r.todo("the HelmRelease's %s wasn't carried over: write it as %s, then set adopt: true", part, replacement)
}

func (r *release) translateDrift() {
	detection := r.flux.Spec.DriftDetection
	r.file.Drift.Mode = map[string]environment.DriftMode{"warn": environment.DriftReport, "disabled": environment.DriftOff}[detection.Mode]
	for i, rule := range detection.Ignore {
		target := rule.Target
		target.Version = ""
		isExpression := strings.ContainsAny(target.Group+target.Kind+target.Namespace+target.Name, `*+?|([^$\`)
		if isExpression || target.LabelSelector+target.AnnotationSelector != "" || strings.Join(rule.Paths, "") == "" {
			r.lacks(fmt.Sprintf("driftDetection.ignore[%d]", i), "drift.ignore, with exact names and paths")
			continue
		}
		r.file.Drift.Ignore = append(r.file.Drift.Ignore, ignore{target, rule.Paths})
	}
}

// secretInPatch is a variable with a telling name, in YAML or JSON, or a patch of a Secret.
var secretInPatch = lazily(`(?i)name"?:\s*"?\w*(password|secret|token|key)\w*"?,?\s*"?value"?:|kind"?:\s*"?Secret\b`)

func (r *release) translatePatches() {
	for _, renderer := range r.flux.Spec.PostRenderers {
		kustomize := renderer.Kustomize
		if len(kustomize.Images) > 0 {
			r.lacks("postRenderers.kustomize.images", "values or patches")
		}
		if len(kustomize.PatchesStrategicMerge)+len(kustomize.PatchesJSON6902) > 0 {
			r.lacks("patchesStrategicMerge or patchesJson6902", "patches")
		}
		for i, p := range kustomize.Patches {
			if looksSecret(p.Patch) || secretInPatch().MatchString(p.Patch) || p.Target != nil && p.Target.Kind == "Secret" {
				r.lacks(fmt.Sprintf("patches[%d], which may hold a secret,", i), "values in "+secretsFile+", or as a patch")
				continue
			}
			r.file.Patches = append(r.file.Patches, p)
		}
	}
}
