package chart

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"kedge/internal/failure"
)

// download is a chart as a repository or registry serves it.
type download struct {
	Archive        []byte `json:"-"`
	Digest         string `json:"digest"`
	ManifestDigest string `json:"manifestDigest,omitempty"`
	Provenance     []byte `json:"provenance,omitempty"`
}

// fetch asks memory, then the disk, then the network. A version counts as
// immutable, so a cached one needs no network unless ref wants another digest.
func (s *Store) fetch(ctx context.Context, ref Ref) (*Package, error) {
	ref.Repo = strings.TrimRight(ref.Repo, "/")
	repo, err := url.Parse(ref.Repo)
	switch {
	case err != nil || repo.Host == "" || repo.Scheme != "https" && repo.Scheme != "http" && repo.Scheme != "oci":
		return nil, failure.New(failure.Source, "the repository of chart %s is not an https://, http:// or oci:// URL", ref.Name)
	case repo.User != nil:
		return nil, failure.New(failure.Source, "the repository URL of chart %s holds credentials", ref.Name).
			WithHint("take them out of Git, and give them to kedge with --chart-credentials")
	}
	key := strings.Join([]string{"chart", ref.Repo, ref.Name, ref.Version, ref.Digest}, "\x00")
	pkg, err := share(ctx, s, key, func(ctx context.Context) (*Package, error) {
		if found, ok := s.packages.Get(key); ok {
			return found.pkg, nil
		}
		pkg, err := s.obtain(ctx, repo, ref)
		if err == nil {
			s.packages.Add(key, cached{pkg: pkg}, pkg.Size())
		}
		return pkg, err
	})
	if err != nil {
		return nil, fmt.Errorf("chart %s %s from %s: %w", ref.Name, ref.Version, ref.Repo, asFailure(err))
	}
	return pkg, nil
}

func (s *Store) obtain(ctx context.Context, repo *url.URL, ref Ref) (*Package, error) {
	if d, ok := s.disk.get(ref); ok {
		if pkg, err := s.verify(ref, d); err == nil {
			return pkg, nil
		}
	}
	a, err := newAccess(s.options)
	if err != nil {
		return nil, err
	}
	defer a.close()
	var d *download
	if repo.Scheme == "oci" {
		d, err = a.pull(ctx, repo.JoinPath(ref.Name), ref.Version)
	} else {
		d, err = s.downloadListed(ctx, a, repo, ref)
	}
	if err != nil {
		if !mayBeExact(ref.Version) && failure.IsTemporary(err) {
			return nil, refuseRange(ref.Version, nil)
		}
		return nil, err
	}
	pkg, err := s.verify(ref, d)
	if err == nil {
		s.disk.put(ref, d)
	}
	return pkg, err
}

func (s *Store) verify(ref Ref, d *download) (*Package, error) {
	if ref.Digest != "" && ref.Digest != d.Digest && ref.Digest != d.ManifestDigest {
		return nil, failure.New(failure.Source, "its digest is %s, not %s as release.yaml demands", d.Digest, ref.Digest).
			WithHint("if the version has not changed, the chart was replaced: find out why before you change the digest")
	}
	pkg, err := fromArchive(d.Archive)
	if err != nil || s.options.Keyring == "" {
		return pkg, err
	}
	return pkg, verifyProvenance(s.options.Keyring, ref, pkg, d.Provenance)
}
