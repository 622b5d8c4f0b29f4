package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"kedge/internal/failure"
	"kedge/internal/sync"
)

const (
	kindStatus   = "status"
	kindReleases = "releases"
)

// Summary is what the status record says of the environment as a whole.
type Summary struct {
	ID          string `json:"id"`
	Environment string `json:"environment"`
	Cluster     string `json:"cluster,omitempty"`
	// Source names the repository, without credentials.
	Source string `json:"source,omitempty"`
	// Commit is the newest one that was handed to the engine, at the time Seen.
	Commit string    `json:"commit,omitempty"`
	Seen   time.Time `json:"seen,omitzero"`
	// TrailersAfter is the last commit whose trailers have had their effect.
	TrailersAfter string `json:"trailersAfter,omitempty"`
	// Problems holds the cause of each problem that is not one release's.
	Problems map[Problem]string `json:"problems,omitempty"`
}

// CheckCluster refuses a name other than the one under which the environment runs here. No name fits all.
func (s Summary) CheckCluster(name string) error {
	if name == "" || s.Cluster == "" || name == s.Cluster {
		return nil
	}
	return failure.New("", "this cluster runs %s as %s, not as %s", s.Environment, s.Cluster, name).
		WithHint("--cluster names a set of values; --context chooses the cluster")
}

// Problem is a way in which a whole environment can be stuck.
type Problem string

// The problems.
const (
	ProblemFetch  Problem = "fetch"  // Git cannot be read, or its head is not trusted
	ProblemConfig Problem = "config" // the environment cannot be loaded
	ProblemBrake  Problem = "brake"  // the deletion brake waits for confirmation
)

// StatusRecord is the last known state of an id's releases.
type StatusRecord struct {
	Summary
	// Releases is sorted by folder.
	Releases []sync.Status `json:"releases"`

	pages []page
}

// Status reads the status record. It is empty, not an error, if there is none.
func (s *Store) Status(ctx context.Context) (*StatusRecord, error) {
	records, err := s.statuses(ctx, kindStatus+","+kindReleases)
	if err != nil || len(records) == 0 {
		return &StatusRecord{ID: s.id}, err
	}
	return records[0], nil
}

// Statuses reads the status records of all ids, sorted by environment.
func Statuses(ctx context.Context, config *rest.Config, namespace string) ([]*StatusRecord, error) {
	return allStatuses(ctx, config, namespace, kindStatus+","+kindReleases)
}

// Summaries is Statuses without the releases.
func Summaries(ctx context.Context, config *rest.Config, namespace string) ([]*StatusRecord, error) {
	return allStatuses(ctx, config, namespace, kindStatus)
}

func allStatuses(ctx context.Context, config *rest.Config, namespace, kinds string) ([]*StatusRecord, error) {
	all, err := NewStore(config, namespace, "")
	if err != nil {
		return nil, err
	}
	return all.statuses(ctx, kinds)
}

// statuses passes over damaged records: the next holder of the lease writes them anew.
func (s *Store) statuses(ctx context.Context, kinds string) ([]*StatusRecord, error) {
	list, err := s.configMaps().List(ctx, metav1.ListOptions{LabelSelector: s.selector(kinds)})
	if err != nil {
		return nil, fmt.Errorf("reading the status record: %w", err)
	}
	records := map[string]*StatusRecord{}
	for _, cm := range list.Items {
		id := cm.Labels[idLabel]
		if records[id] == nil {
			records[id] = &StatusRecord{ID: id}
		}
		s.stored.Store(cm.Name, cm.Data[recordKey])
		if cm.Labels[kindLabel] == kindStatus {
			err = decode(&cm, &records[id].Summary)
		} else {
			var p page
			if err = decode(&cm, &p); err == nil {
				records[id].pages = append(records[id].pages, p)
			}
		}
		if err != nil && !errors.Is(err, ErrDamaged) {
			return nil, err
		}
	}
	for _, record := range records {
		record.collect()
	}
	return slices.SortedFunc(maps.Values(records), func(a, b *StatusRecord) int {
		return cmp.Or(cmp.Compare(a.Environment, b.Environment), cmp.Compare(a.ID, b.ID))
	}), nil
}

// collect fills Releases from the pages. A crash between two writes can leave a release on two; the newer counts.
func (r *StatusRecord) collect() {
	r.Releases = []sync.Status{}
	for _, p := range r.pages {
		for _, e := range p.Entries {
			r.Releases = append(r.Releases, e.Status)
		}
	}
	slices.SortFunc(r.Releases, func(a, b sync.Status) int {
		return cmp.Or(cmp.Compare(a.Release, b.Release), cmp.Compare(place(a), place(b)), b.Since.Compare(a.Since))
	})
	r.Releases = slices.CompactFunc(r.Releases, func(a, b sync.Status) bool { return place(a) == place(b) })
}

// Find picks the record of an environment whose id is not known from Git: the newest one
// that came from source, or else the one with the default id. It returns nil if there is none.
func Find(records []*StatusRecord, environment, source string) *StatusRecord {
	var newest, byDefault *StatusRecord
	for _, r := range records {
		switch {
		case r.Environment != environment:
		case r.Source == source && (newest == nil || r.Seen.After(newest.Seen)):
			newest = r
		case r.ID == environment:
			byDefault = r
		}
	}
	return cmp.Or(newest, byDefault)
}
