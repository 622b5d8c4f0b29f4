package chart

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"kedge/internal/failure"
)

// networkFailure is temporary, and shows no query, which after a redirect may hold a signature.
func networkFailure(err error) *failure.Error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err
		if target, parseErr := url.Parse(e.URL); parseErr == nil {
			err = fmt.Errorf("%s: %w", target.Host, e.Err)
		}
	}
	e := failure.New(failure.Source, "%w", err).Retry()
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		e.Hint = "name a private authority with --chart-ca-file"
	}
	return e
}

// statusFailure is temporary too: a server, a password or a missing file can be mended without a commit.
func statusFailure(target *url.URL, status int) *failure.Error {
	e := failure.New(failure.Source, "%s%s answered %d %s", target.Host, target.Path, status, http.StatusText(status)).Retry()
	if status == http.StatusUnauthorized || status == http.StatusForbidden {
		e.Hint = fmt.Sprintf("check the name, and give credentials for %s with --chart-credentials or, for a registry, in Docker's config.json", target.Host)
	}
	return e
}

func tooLarge(what string, limit int) error {
	return failure.New(failure.Source, "%s is larger than the limit of %d MiB", what, limit>>20)
}

// asFailure gives an error the stage Source, unless it has one.
func asFailure(err error) error {
	if _, ok := errors.AsType[*failure.Error](err); ok || err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return &failure.Error{Stage: failure.Source, Err: err, Temporary: errors.Is(err, context.DeadlineExceeded)}
}
