package sync

import (
	"kedge/internal/apply"
	"kedge/internal/manifest"
	"kedge/internal/revision"
)

// reserve notes that a release is about to create objects, unless another is. It returns that one.
func (e *Engine) reserve(key revision.Key, objects []apply.Object) (manifest.ID, revision.Key, bool) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	for _, object := range objects {
		if rival, taken := e.reserved[object.ID]; taken && rival != key {
			return object.ID, rival, false
		}
	}
	for _, object := range objects {
		e.reserved[object.ID] = key
	}
	return manifest.ID{}, key, true
}

func (e *Engine) unreserve(key revision.Key, objects []apply.Object) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	for _, object := range objects {
		if e.reserved[object.ID] == key {
			delete(e.reserved, object.ID)
		}
	}
}
