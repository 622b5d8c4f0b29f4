package notify

import (
	"context"
	"errors"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"kedge/internal/layout"
)

// eventsPerReason bounds a batch, so that a thousand upgrades or a fight over a field cost few requests.
const eventsPerReason = 100

// Event is a Kubernetes event. Its message is masked.
type Event struct {
	// Object is what it is about. Without a namespace, the event goes to the environment's own object.
	Object  corev1.ObjectReference
	Reason  string
	Message string
	Warning bool
}

// Events collects events and writes them in batches. It is safe for concurrent use.
type Events struct {
	client coreclient.EventsGetter
	home   corev1.ObjectReference

	mu      sync.Mutex
	pending []*corev1.Event
	counts  map[string]int // by reason, since the last flush
}

// NewEvents takes the object that stands for the environment as a whole.
func NewEvents(config *rest.Config, home corev1.ObjectReference) (*Events, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1
	client, err := coreclient.NewForConfig(config)
	return &Events{client: client, home: home, counts: map[string]int{}}, err
}

// Add keeps an event for the next Flush.
func (e *Events) Add(event Event) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.counts[event.Reason]++; e.counts[event.Reason] <= eventsPerReason {
		e.pending = append(e.pending, e.build(event))
	}
}

// Flush writes the events so far, and one more for each reason that had too many. Each is tried once.
func (e *Events) Flush(ctx context.Context) error {
	var last error
	for _, event := range e.take() {
		_, err := e.client.Events(event.Namespace).Create(ctx, event, metav1.CreateOptions{})
		if (apierrors.IsNotFound(err) || apierrors.IsForbidden(err)) && event.InvolvedObject != e.home {
			event.Namespace, event.InvolvedObject = e.home.Namespace, e.home
			_, err = e.client.Events(event.Namespace).Create(ctx, event, metav1.CreateOptions{})
		}
		if ctx.Err() != nil {
			return errors.Join(last, err)
		}
		if err != nil {
			last = err
		}
	}
	return last
}

func (e *Events) take() []*corev1.Event {
	e.mu.Lock()
	defer e.mu.Unlock()
	batch := e.pending
	for _, event := range e.pending {
		if more := e.counts[event.Reason] - eventsPerReason; more > 0 {
			message := fmt.Sprintf("%d more events with the reason %s were left out", more, event.Reason)
			batch = append(batch, e.build(Event{Reason: event.Reason, Message: message, Warning: event.Type == corev1.EventTypeWarning}))
		}
		delete(e.counts, event.Reason)
	}
	e.pending = nil
	return batch
}

func (e *Events) build(event Event) *corev1.Event {
	if event.Object.Namespace == "" {
		event.Object = e.home
	}
	kind := corev1.EventTypeNormal
	if event.Warning {
		kind = corev1.EventTypeWarning
	}
	now := metav1.Now()
	return &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: "kedge-", Namespace: event.Object.Namespace},
		InvolvedObject: event.Object, Reason: event.Reason, Message: layout.Line(event.Message, 1000), Type: kind,
		Source: corev1.EventSource{Component: "kedge"}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
}
