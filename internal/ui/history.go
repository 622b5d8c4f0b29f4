package ui

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/validation"

	"kedge/internal/diff"
	"kedge/internal/mask"
	"kedge/internal/revision"
)

const parallelReads = 8

type revisionEntry struct {
	Number   int             `json:"revision"`
	Status   revision.Status `json:"status"`
	Created  time.Time       `json:"created"`
	Chart    string          `json:"chart,omitempty"`
	Cause    string          `json:"cause,omitempty"`
	Restores int             `json:"restores,omitempty"`
	// Commit is empty in a revision that Helm made. Subject and Author need the repository.
	Commit  string `json:"commit,omitempty"`
	Subject string `json:"subject,omitempty"`
	Author  string `json:"author,omitempty"`
}

type revisionDiff struct {
	Note    string       `json:"note,omitempty"`
	Objects []objectDiff `json:"objects"`
}

type objectDiff struct {
	Title string `json:"title"`
	// Lines each start with +, - or a space.
	Lines []string `json:"lines"`
}

func (s *server) readHistory(ctx context.Context, query url.Values) (revision.History, error) {
	key := revision.Key{Namespace: query.Get("namespace"), Name: query.Get("name")}
	if len(validation.IsDNS1123Label(key.Namespace))+len(validation.IsDNS1123Subdomain(key.Name)) > 0 {
		return nil, badRequest("namespace and name must name a release")
	}
	if s.revisions == nil {
		return nil, errors.New("no cluster is configured")
	}
	return s.revisions.History(ctx, key)
}

// history lists a release's revisions, newest first.
func (s *server) history(ctx context.Context, query url.Values) (any, error) {
	history, err := s.readHistory(ctx, query)
	git, _ := s.git.get() // the overview tells of its errors
	entries := []revisionEntry{}
	for _, r := range slices.Backward(history) {
		entry := revisionEntry{
			Number: r.Number, Status: r.Status, Created: r.Created, Cause: r.Cause, Restores: r.Restores,
			Commit: r.Commit, Chart: strings.TrimSpace(r.ChartName + " " + r.ChartVersion),
		}
		if git.snapshot != nil && r.Commit != "" {
			if at, err := git.snapshot.At(r.Commit); err == nil {
				entry.Subject = at.Commit().Subject
				entry.Author, _, _ = strings.Cut(at.Commit().Author, " <")
			}
		}
		entries = append(entries, entry)
	}
	return entries, err
}

// diff compares the objects of a revision with those of the one before it.
func (s *server) diff(ctx context.Context, query url.Values) (any, error) {
	history, err := s.readHistory(ctx, query)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(history, func(r revision.Revision) bool { return strconv.Itoa(r.Number) == query.Get("revision") })
	if at < 0 {
		return nil, badRequest("the cluster has no such revision")
	}
	contents, err := s.loadAndMask(ctx, history)
	if err != nil {
		return nil, err
	}
	result, before := revisionDiff{Objects: []objectDiff{}}, ""
	switch number := history[at].Number; {
	case at == 0 && number > 1:
		result.Note = "The revision before it is no longer kept."
		return result, nil
	case at > 0:
		before = contents[at-1].Manifest
		if previous := history[at-1].Number; previous != number-1 {
			result.Note = "Compared with #" + strconv.Itoa(previous) + "."
		}
	}
	objects, err := diff.Manifests(before, contents[at].Manifest, history[at].Namespace, s.Masker)
	if len(objects) == 0 {
		result.Note += " No object changed."
	}
	for _, object := range objects {
		lines := []string{}
		for _, line := range object.Lines() {
			lines = append(lines, string(line.Sign)+" "+line.Text)
		}
		result.Objects = append(result.Objects, objectDiff{object.Title(), lines})
	}
	return result, err
}

// loadAndMask reads all revisions and tells the masker their secrets. Those that Helm
// made don't say which values are secret, so the paths that kedge's name apply to them.
func (s *server) loadAndMask(ctx context.Context, history revision.History) ([]*revision.Content, error) {
	contents := make([]*revision.Content, len(history))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(parallelReads)
	for i, r := range history {
		reads.Go(func() (err error) {
			contents[i], err = s.revisions.Load(ctx, r)
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	var paths [][]string
	for _, content := range contents {
		paths = append(paths, content.SecretPaths...)
	}
	var secrets []string
	for i, content := range contents {
		r := history[i]
		s.Masker.Names(r.Environment, r.Folder, r.Name, r.Namespace, r.ChartName)
		if secrets = append(secrets, content.Secrets()...); !r.ByKedge() {
			secrets = append(secrets, mask.At(content.Values, paths)...)
		}
	}
	s.Masker.Set("ui "+history[0].String(), secrets)
	return contents, nil
}
