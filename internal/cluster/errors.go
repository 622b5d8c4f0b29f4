package cluster

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kedge/internal/failure"
)

// The server answers 500, with these wordings, to an apply that can never succeed.
var malformedWordings = []string{
	"failed to create typed patch object",   // a field or a type that the kind doesn't have
	"unable to convert unstructured object", // a bad quantity, bad base64, a fraction for an integer
	"request is too large",
}

// IsTransient reports an error of the network or of an overloaded server,
// which says nothing about the request, so that it is worth sending again soon.
func IsTransient(err error) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		known, isFailure := errors.AsType[*failure.Error](err)
		return err != nil && (!isFailure || known.Stage == failure.API && known.Temporary)
	}
	if slices.ContainsFunc(malformedWordings, func(wording string) bool { return strings.Contains(status.Status().Message, wording) }) {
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
