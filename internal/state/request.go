package state

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kedge/internal/layout"
	"kedge/internal/sync"
)

const kindRequest = "request"

// Request asks the agent that holds the lease to fetch and sync now.
type Request struct {
	// Name identifies a request that WatchOrders delivers.
	Name string `json:"-"`

	// To is the identity of the holder that is asked, so that no later one acts on a request left behind.
	To          string `json:"to,omitempty"`
	Environment string `json:"environment,omitempty"`
	Cluster     string `json:"cluster,omitempty"`
	// Release is a folder, or empty for all.
	Release       string `json:"release,omitempty"`
	Force         bool   `json:"force,omitempty"`
	ConfirmDelete bool   `json:"confirmDelete,omitempty"`
	// FetchOnly passes on a push that a standby heard of. Nobody waits for an answer.
	FetchOnly bool `json:"fetchOnly,omitempty"`

	Answer *Answer `json:"answer,omitempty"`
}

// Answer says how a requested sync ended. The status record is written before it.
type Answer struct {
	Commit string `json:"commit,omitempty"`
	// Error is what stopped the sync as a whole.
	Error string `json:"error,omitempty"`
	// Failed says that the sync fell short, for Error or for a release.
	Failed bool `json:"failed,omitempty"`
	// Removed holds the releases that have left the status record.
	Removed []sync.Status `json:"removed,omitempty"`
}

// Ask files a request and waits for the answer. The request is withdrawn when Ask returns.
func (s *Store) Ask(ctx context.Context, request Request) (*Answer, error) {
	filed := s.encode(kindRequest, kindRequest+"-"+strings.ToLower(rand.Text()[:10]), request)
	if _, err := s.create(ctx, filed); err != nil && !apierrors.IsAlreadyExists(err) { // it may have been sent twice
		return nil, fmt.Errorf("asking the agent: %w", err)
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
		defer cancel()
		_ = s.delete(ctx, filed.Name) // the agent clears what is left behind
	}()

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s.follow(ctx, kindRequest, func(records map[string]*corev1.ConfigMap) {
		if cm := records[filed.Name]; cm == nil {
			stop(errors.New("the request to the agent was deleted before it was answered"))
		} else if err := decode(cm, &request); err != nil || request.Answer != nil {
			stop(err)
		}
	}, stopIfForbidden(stop))
	if request.Answer == nil {
		return nil, context.Cause(ctx)
	}
	return request.Answer, nil
}

func stopIfForbidden(stop context.CancelCauseFunc) func(error) {
	return func(err error) {
		if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
			stop(err)
		}
	}
}

// PassOnPush tells the holder of the lease to fetch.
func (s *Store) PassOnPush(ctx context.Context) error {
	_, err := s.create(ctx, s.encode(kindRequest, kindRequest, Request{FetchOnly: true}))
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// Answer ends a request, unless that was withdrawn.
func (s *Store) Answer(ctx context.Context, request Request, answer Answer) error {
	answer.Error, answer.Removed = layout.Clip(answer.Error, maxRecord/32), newest(answer.Removed, maxRecord/2)
	request.Answer = &answer
	cm := s.encode(kindRequest, kindRequest, request)
	cm.Name = request.Name
	if _, err := s.configMaps().Update(ctx, cm, metav1.UpdateOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

// Discard deletes a request.
func (s *Store) Discard(ctx context.Context, request Request) error {
	return s.delete(ctx, request.Name)
}
