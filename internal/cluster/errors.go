package cluster

import (
	"errors"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kedge/internal/failure"
)

// IsTransient reports an error of the network or of an overloaded server,
// which says nothing about the request, so that it is worth sending again soon.
func IsTransient(err error) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		known, isFailure := errors.AsType[*failure.Error](err)
		return err != nil && (!isFailure || known.Stage == failure.API && known.Temporary)
	}
	// The server answers 500 to an apply that doesn't fit the kind's schema.
	if strings.Contains(status.Status().Message, "failed to create typed patch object") {
		return false
	}
	return isOverload(int(status.Status().Code)) || apierrors.IsUnauthorized(err)
}

// IsUnreachable reports a request that the server did not answer at all.
func IsUnreachable(err error) bool {
	_, is := errors.AsType[*url.Error](err)
	return is
}

// Causes returns the fields that the server objected to.
func Causes(err error) []metav1.StatusCause {
	var status apierrors.APIStatus
	if errors.As(err, &status) && status.Status().Details != nil {
		return status.Status().Details.Causes
	}
	return nil
}
