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
	// Identify, if set, adds to Object what takes a request to learn. Flush calls it.
	Identify func(context.Context, *corev1.ObjectReference)

	time metav1.Time
}

// Events collects events and writes them in batches. It is safe for concurrent use.
type Events struct {
	client coreclient.EventsGetter
	home   corev1.ObjectReference

	mu      sync.Mutex
	pending []Event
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
		event.time = metav1.Now()
		e.pending = append(e.pending, event)
	}
}

// Flush writes the events so far, and one more for each reason that had too many. Each is tried once.
func (e *Events) Flush(ctx context.Context) error {
	var last error
	for _, pending := range e.take() {
		event := e.build(ctx, pending)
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

func (e *Events) take() []Event {
	e.mu.Lock()
	defer e.mu.Unlock()
	batch := e.pending
	for _, event := range e.pending {
		if more := e.counts[event.Reason] - eventsPerReason; more > 0 {
			message := fmt.Sprintf("%d more events with the reason %s were left out", more, event.Reason)
			batch = append(batch, Event{Reason: event.Reason, Message: message, Warning: event.Warning, time: metav1.Now()})
		}
		delete(e.counts, event.Reason)
	}
	e.pending = nil
	return batch
}

func (e *Events) build(ctx context.Context, event Event) *corev1.Event {
	if event.Object.Namespace == "" {
		event.Object = e.home
	} else if event.Identify != nil {
		event.Identify(ctx, &event.Object)
	}
	kind := corev1.EventTypeNormal
	if event.Warning {
		kind = corev1.EventTypeWarning
	}
	return &corev1.Event{
		GenerateName: "kedge-", Namespace: event.Object.Namespace,
		InvolvedObject: event.Object, Reason: event.Reason, Message: layout.Line(event.Message, 1000), Type: kind,
		Source: corev1.EventSource{Component: "kedge"}, FirstTimestamp: event.time, LastTimestamp: event.time, Count: 1,
	}
}
