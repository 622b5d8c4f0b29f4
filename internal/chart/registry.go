package chart

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"kedge/internal/failure"
)

// The media types of a chart's layers.
const (
	archiveLayer       = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	legacyArchiveLayer = "application/tar+gzip"
	provenanceLayer    = "application/vnd.cncf.helm.chart.provenance.v1.prov"
)

// pull fetches a chart from the OCI repository at target.
func (a *access) pull(ctx context.Context, target *url.URL, version string) (*download, error) {
	name := "/" + strings.TrimPrefix(target.Path, "/")
	repo, err := remote.NewRepository(target.Host + name)
	if err != nil {
		return nil, failure.New(failure.Source, "%w", err).WithHint("repo is the registry and path without the chart's name or a tag")
	}
	l := closest(a.logins, name, func(l login) bool {
		return l.address.Scheme == "oci" && origin(l.scheme(), l.address) == origin(l.scheme(), target)
	})
	repo.PlainHTTP = l.PlainHTTP
	repo.Client = &auth.Client{Client: a.client(), Cache: auth.NewCache(), Credential: a.registryCredential(l)}
	d, err := a.pullVersion(ctx, repo, version)
	// As for Docker, a registry on this machine needs no TLS.
	if errors.Is(err, http.ErrSchemeMismatch) && isLoopback(target.Hostname()) {
		repo.PlainHTTP = true
		d, err = a.pullVersion(ctx, repo, version)
	}
	return d, registryFailure(target, err)
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// registryCredential is asked only by the registry of l, when that demands a login.
func (a *access) registryCredential(l login) auth.CredentialFunc {
	return func(ctx context.Context, host string) (auth.Credential, error) {
		if l.Username != "" || l.Token != "" {
			return auth.Credential{Username: l.Username, Password: l.Password, AccessToken: l.Token}, nil
		}
		for _, file := range a.options.DockerConfigs {
			store, err := credentials.NewStore(file, credentials.StoreOptions{})
			var found auth.Credential
			if err == nil {
				found, err = credentials.Credential(store)(ctx, host)
			}
			if err != nil { // it may quote the entry that it could not read
				return found, errors.New("cannot read the login for " + host + " from " + file + " or its credential helper")
			}
			if found != auth.EmptyCredential {
				return found, nil
			}
		}
		return auth.EmptyCredential, nil
	}
}

// pullVersion lists the tags only if the version is not one of them as it is spelled.
func (a *access) pullVersion(ctx context.Context, repo *remote.Repository, version string) (*download, error) {
	if mayBeExact(version) {
		// A tag cannot hold a plus sign.
		if d, err := a.pullTag(ctx, repo, strings.ReplaceAll(version, "+", "_")); !errors.Is(err, errdef.ErrNotFound) {
			return d, err
		}
	}
	tags, err := registry.Tags(ctx, repo)
	if err != nil {
		return nil, err
	}
	versions := make([]string, len(tags))
	for i, tag := range tags {
		versions[i] = strings.ReplaceAll(tag, "_", "+")
	}
	i, err := pickVersion(version, versions)
	if err != nil {
		return nil, err
	}
	return a.pullTag(ctx, repo, tags[i])
}

func (a *access) pullTag(ctx context.Context, repo *remote.Repository, tag string) (*download, error) {
	descriptor, body, err := repo.FetchReference(ctx, tag)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	if descriptor.Size > maxDescription {
		return nil, tooLarge("its manifest", maxDescription)
	}
	data, err := content.ReadAll(body, descriptor)
	if err != nil {
		return nil, err
	}
	var manifest ocispec.Manifest
	if err := json.Unmarshal(data, &manifest); err != nil {
		return nil, err
	}
	d := &download{ManifestDigest: descriptor.Digest.String()}
	for _, layer := range manifest.Layers {
		switch isArchive := layer.MediaType == archiveLayer || layer.MediaType == legacyArchiveLayer; {
		case isArchive && d.Archive == nil:
			d.Archive, err = pullLayer(ctx, repo, layer, MaxSize)
		case layer.MediaType == provenanceLayer && a.options.Keyring != "":
			d.Provenance, err = pullLayer(ctx, repo, layer, maxDescription)
		}
		if err != nil {
			return nil, err
		}
	}
	if d.Archive == nil {
		return nil, failure.New(failure.Source, "the tag is not a Helm chart: it has no layer of type %s", archiveLayer)
	}
	d.Digest = digestOf(d.Archive)
	return d, nil
}

func pullLayer(ctx context.Context, repo *remote.Repository, layer ocispec.Descriptor, limit int) ([]byte, error) {
	if layer.Size > int64(limit) {
		return nil, tooLarge("a layer", limit)
	}
	return content.FetchAll(ctx, repo.Blobs(), layer) // verifies the digest
}

func registryFailure(target *url.URL, err error) error {
	if _, ok := errors.AsType[*failure.Error](err); ok || err == nil {
		return err
	}
	if response, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		return statusFailure(response.URL, response.StatusCode)
	}
	if errors.Is(err, auth.ErrBasicCredentialNotFound) {
		return statusFailure(target, http.StatusUnauthorized)
	}
	e := networkFailure(err)
	if errors.Is(err, http.ErrSchemeMismatch) {
		e.Hint = "allow a registry without TLS by plainHTTP: true in the file of --chart-credentials"
	}
	return e
}
