// Package watch is the one set of watches that readiness and drift share. Of
// each object that an id has labelled it keeps a few words, never the object.
package watch

import (
	"encoding/json"
	"hash/maphash"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"kedge/internal/cluster"
	"kedge/internal/health"
	"kedge/internal/ownership"
	"kedge/internal/revision"
)

// State is the last that is known of an object.
type State struct {
	UID     types.UID
	Version cluster.Version
	// Hash changes with the object's content and its writers, and not with its status.
	Hash   uint64
	Health health.Health
	// Release is the last one that the object was marked with.
	Release revision.Key
	// People, Appliers and Controllers are as in ownership.Company.
	People, Appliers, Controllers bool
	// Gone says that the object was deleted or lost its label. The rest is then how it ended.
	Gone bool
	// Missed says that it went while no watch was open, so that how it ended is unknown.
	Missed bool
}

// Exists reports an object that is being watched.
func (s State) Exists() bool { return s.UID != "" && !s.Gone }

var seed = maphash.MakeSeed()

// StateOf sums up a live object.
func StateOf(live *unstructured.Unstructured) State {
	company := ownership.CompanyOf(live)
	content := maps.Clone(live.Object)
	delete(content, "status")
	metadata, _ := content["metadata"].(map[string]any)
	metadata = maps.Clone(metadata)
	delete(metadata, "resourceVersion")
	metadata["managedFields"], content["metadata"] = company.Names, metadata

	var hash maphash.Hash
	hash.SetSeed(seed)
	_ = json.NewEncoder(&hash).Encode(content) // it was decoded from JSON
	return State{
		UID: live.GetUID(), Version: cluster.VersionOf(live), Hash: hash.Sum64(), Health: health.Of(live),
		Release: ownership.OwnerOf(live).Release, People: company.People, Appliers: company.Appliers, Controllers: company.Controllers,
	}
}
