package chart

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"kedge/internal/failure"
)

// downloadListed fetches a chart that a repository's index.yaml lists. An index
// is read again only when it has proved out of date.
func (s *Store) downloadListed(ctx context.Context, a *access, repo *url.URL, ref Ref) (*download, error) {
	started := time.Now()
	known, _ := s.indexes.Get(ref.Repo)
	if known != nil {
		d, err := a.downloadFrom(ctx, repo, known, ref)
		if err == nil && (ref.Digest == "" || ref.Digest == d.Digest) {
			return d, nil
		}
	}
	fresh, err := share(ctx, s, "index\x00"+ref.Repo, func(ctx context.Context) (*index, error) {
		known, _ := s.indexes.Get(ref.Repo)
		if known != nil && known.fetched.After(started) {
			return known, nil
		}
		fresh, err := a.downloadIndex(ctx, repo.JoinPath("index.yaml"), known)
		if err == nil {
			s.indexes.Add(ref.Repo, fresh, fresh.size())
		}
		return fresh, err
	})
	if err != nil {
		return nil, err
	}
	return a.downloadFrom(ctx, repo, fresh, ref)
}

func (a *access) downloadIndex(ctx context.Context, target *url.URL, known *index) (*index, error) {
	header := http.Header{}
	if known != nil && known.etag != "" {
		header.Set("If-None-Match", known.etag)
	}
	response, err := a.get(ctx, target, header)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	fresh := &index{etag: response.Header.Get("ETag")}
	if response.StatusCode == http.StatusNotModified {
		fresh.etag, fresh.charts = known.etag, known.charts
	} else if fresh.charts, err = scanIndex(http.MaxBytesReader(nil, response.Body, maxIndex)); err != nil {
		if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
			return nil, tooLarge("index.yaml", maxIndex)
		}
		return nil, failure.New(failure.Source, "reading index.yaml: %w", err).Retry()
	}
	fresh.fetched = time.Now()
	return fresh, nil
}

func (a *access) downloadFrom(ctx context.Context, repo *url.URL, listed *index, ref Ref) (*download, error) {
	entry, err := listed.find(ref.Name, ref.Version)
	if err != nil {
		return nil, err
	}
	target, err := repo.JoinPath("/").Parse(entry.URLs[0])
	if err != nil {
		return nil, failure.New(failure.Source, "index.yaml gives it an invalid URL").Retry()
	}
	if target.Scheme == "oci" {
		target.Path, _, _ = strings.Cut(target.Path, ":")
		return a.pull(ctx, target, entry.Version)
	}
	d := &download{}
	if d.Archive, err = a.read(ctx, target, MaxSize); err != nil {
		return nil, err
	}
	d.Digest = digestOf(d.Archive)
	if listedDigest := "sha256:" + strings.TrimPrefix(entry.Digest, "sha256:"); entry.Digest != "" && listedDigest != d.Digest {
		return nil, failure.New(failure.Source, "the archive has digest %s, but index.yaml says %s", d.Digest, listedDigest).Retry()
	}
	if a.options.Keyring != "" {
		target.Path, target.RawPath = target.Path+".prov", ""
		if d.Provenance, err = a.read(ctx, target, maxDescription); err != nil {
			return nil, failure.New(failure.Source, "fetching its provenance file, which --chart-keyring demands: %w", err).Retry()
		}
	}
	return d, nil
}

func (a *access) read(ctx context.Context, target *url.URL, limit int) ([]byte, error) {
	// Some servers label an archive as gzip-encoded, which net/http would then unpack.
	response, err := a.get(ctx, target, http.Header{"Accept-Encoding": {"identity"}})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, int64(limit)+1))
	switch {
	case err != nil:
		return nil, networkFailure(err)
	case len(data) > limit:
		return nil, tooLarge(target.Path, limit)
	}
	return data, nil
}

func (a *access) get(ctx context.Context, target *url.URL, header http.Header) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header = header
	response, err := a.client().Do(request)
	if err != nil {
		return nil, networkFailure(err)
	}
	unchanged := response.StatusCode == http.StatusNotModified && header.Get("If-None-Match") != ""
	if response.StatusCode != http.StatusOK && !unchanged {
		response.Body.Close()
		return nil, statusFailure(response.Request.URL, response.StatusCode)
	}
	return response, nil
}
