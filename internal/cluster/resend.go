package cluster

import (
	"context"
	"net/http"
	"time"
)

// The pauses before a request is sent again double from the first to the last.
const (
	firstResend = 50 * time.Millisecond
	lastResend  = 400 * time.Millisecond
)

// Resend wraps a transport so that a brief failure of the server or the network goes unnoticed.
// A failed write may have happened, so each must be conditional or harmless to repeat.
func Resend(next http.RoundTripper) http.RoundTripper { return resender{next} }

type resender struct{ next http.RoundTripper }

type onceKey struct{}

// once marks the context of a request that must not be sent again.
func once(ctx context.Context) context.Context { return context.WithValue(ctx, onceKey{}, true) }

func (r resender) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	for pause := firstResend; ; pause *= 2 {
		response, err := r.next.RoundTrip(request)
		if err == nil && !worthResending(response) || pause > lastResend || ctx.Value(onceKey{}) != nil {
			return response, err
		}
		if err == nil {
			_ = response.Body.Close()
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(pause):
		}
		if request = request.Clone(ctx); request.GetBody != nil {
			if request.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
	}
}

// worthResending leaves an answer with Retry-After to client-go, which waits as long as it says.
func worthResending(response *http.Response) bool {
	return isOverload(response.StatusCode) && response.Header.Get("Retry-After") == ""
}

func isOverload(code int) bool {
	return code == http.StatusTooManyRequests || code >= http.StatusInternalServerError
}
