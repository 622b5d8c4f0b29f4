package environment

import (
	"time"

	"kedge/internal/chart"
	"kedge/internal/gitsource"
	"kedge/internal/render"
)

// Release is one release folder. It is immutable. Paths are from the repository's root.
type Release struct {
	Environment, Folder, Dir string
	// Name and Namespace are set whenever they can be known, even with Err.
	Name, Namespace string
	// Err says why the release can't be used. It must then be left as it is.
	Err error

	Chart     chart.Ref
	Manifests string
	Layers    []Layer // in the order in which they merge
	Patches   []render.Patch
	Pin       string
	DependsOn []string
	Settings  Settings
	// Files is the release's view of the repository, with its pin applied.
	Files  gitsource.Files
	seenIn *views

	*Origin
}

// Origin says where a release is written, and in what setting.
type Origin struct {
	// File is the path of release.yaml.
	File string
	// SourceLine is the line of the chart or manifests key.
	SourceLine int
	Root       string
	Cluster    string
	// Vars are the environment's, with the cluster's merged in.
	Vars map[string]any
	// Renderable says that all of its inputs are known, so that a check can render it even with an Err.
	Renderable bool
	// Fingerprint covers all of the release that rendering depends on, its layers' content included.
	Fingerprint [16]byte

	nameLine       int
	dependsOnLines []int
	// unused are YAML files in the folder that the release itself has no use for.
	unused []unusedFile
	// mentions are the files that its templates read by name.
	mentions []string
	// base is its folder of shared layers, if it takes the conventional ones.
	base     string
	folderID string
	reads    Footprint
}

// Target returns the release's name in Git.
func (r *Release) Target() Target { return Target{Environment: r.Environment, Release: r.Folder} }

// Layer is one file of values.
type Layer struct {
	Path string
	// ID changes when the content does.
	ID string
}

// Settings say how a release is deployed, with the defaults applied. They never cause a render, CRDs aside.
type Settings struct {
	Timeout                  time.Duration
	Wait, Hooks, CRDs, Adopt bool
	History                  int
	OnFailure                OnFailure
	Drift                    Drift
}

func defaultSettings() Settings {
	return Settings{Timeout: 5 * time.Minute, Wait: true, Hooks: true, CRDs: true, History: 10, OnFailure: Hold, Drift: Drift{Mode: DriftRevert}}
}

// OnFailure is what follows a failed upgrade.
type OnFailure string

// The answers to a failed upgrade.
const (
	Hold    OnFailure = "hold"    // leave the failed revision in place
	Restore OnFailure = "restore" // apply the last good revision again
	Revert  OnFailure = "revert"  // restore, and commit the rollback
)

// Choices lists the valid values.
func (OnFailure) Choices() []string { return []string{string(Hold), string(Restore), string(Revert)} }

// Drift says how changes made in the cluster are treated.
type Drift struct {
	Mode   DriftMode `json:"mode" yaml:"mode" doc:"What to do about changes made in the cluster. Default: revert."`
	Ignore []Ignore  `json:"ignore,omitempty" yaml:"ignore" doc:"Fields left to another writer once the object exists."`
}

// DriftMode is what to do about drift.
type DriftMode string

// The drift modes.
const (
	DriftRevert DriftMode = "revert"
	DriftReport DriftMode = "report"
	DriftOff    DriftMode = "off"
)

// Choices lists the valid values.
func (DriftMode) Choices() []string {
	return []string{string(DriftRevert), string(DriftReport), string(DriftOff)}
}

// Ignore leaves fields to another writer. An empty selector matches every object.
type Ignore struct {
	Group     string   `json:"group,omitempty" yaml:"group" doc:"API group of the objects; default: any."`
	Kind      string   `json:"kind,omitempty" yaml:"kind" doc:"Kind of the objects; default: any."`
	Namespace string   `json:"namespace,omitempty" yaml:"namespace" doc:"Namespace of the objects; default: any."`
	Name      string   `json:"name,omitempty" yaml:"name" doc:"Name of the objects; default: any."`
	Paths     []string `json:"paths" yaml:"paths" schema:"required" doc:"JSON pointers, such as /spec/replicas."`
}
