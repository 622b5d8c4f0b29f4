// Package state keeps what the agent of one id knows in the cluster's state
// namespace: the lease, and the status, drift, report, suspend and request
// records. Each record is a ConfigMap that holds versioned JSON.
package state

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"kedge/internal/cluster"
)

const (
	format    = "1"
	formatKey = "format"
	recordKey = "record.json"

	kindLabel = "kedge.dev/record"
	idLabel   = "kedge.dev/record-of"

	// maxRecord leaves room below the 1 MiB that a ConfigMap holds.
	maxRecord = 900 << 10
)

// ErrDamaged marks a record whose JSON cannot be read.
var ErrDamaged = errors.New("damaged")

// Store reads and writes the records of one id. It is safe for concurrent use.
type Store struct {
	namespace, id string
	core          coreclient.CoreV1Interface
	leases        coordinationclient.LeaseInterface

	// stored holds the JSON of each record as last read or written, to skip writes that change nothing.
	stored sync.Map
}

// NewStore sends no request.
func NewStore(config *rest.Config, namespace, id string) (*Store, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.ContentType = -1, runtime.ContentTypeProtobuf
	config.Wrap(cluster.Resend)
	core, err := coreclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	coordination, err := coordinationclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &Store{namespace: namespace, id: id, core: core, leases: coordination.Leases(namespace)}, nil
}

// ID returns whose records these are.
func (s *Store) ID() string { return s.id }

// StatusObject refers to the status record, for events that concern no other object.
func (s *Store) StatusObject() corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: "v1", Kind: "ConfigMap", Namespace: s.namespace, Name: s.name(kindStatus)}
}

func (s *Store) configMaps() coreclient.ConfigMapInterface { return s.core.ConfigMaps(s.namespace) }

// name is unambiguous because a record's part never holds a dot.
func (s *Store) name(part string) string { return "kedge-" + part + "." + s.id }

// selector picks records by kind: those of the store's id, or of all ids if that is empty.
func (s *Store) selector(kinds string) string {
	if s.id == "" {
		return fmt.Sprintf("%s in (%s)", kindLabel, kinds)
	}
	return fmt.Sprintf("%s in (%s),%s=%s", kindLabel, kinds, idLabel, s.id)
}

func (s *Store) encode(kind, part string, record any) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		Name: s.name(part), Labels: map[string]string{kindLabel: kind, idLabel: s.id},
		Data: map[string]string{formatKey: format, recordKey: marshal(record)},
	}
}

func marshal(record any) string {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(record); err != nil {
		panic("state: a record cannot be encoded: " + err.Error())
	}
	return b.String()
}

func decode(cm *corev1.ConfigMap, record any) error {
	if found := cm.Data[formatKey]; found != format {
		return fmt.Errorf("ConfigMap %s/%s has format %q, and this kedge reads format %s; upgrade kedge or delete the ConfigMap",
			cm.Namespace, cm.Name, found, format)
	}
	if err := json.Unmarshal([]byte(cm.Data[recordKey]), record); err != nil {
		return fmt.Errorf("ConfigMap %s/%s is %w, and can be deleted: %w", cm.Namespace, cm.Name, ErrDamaged, err)
	}
	return nil
}

// read reports whether the record exists.
func (s *Store) read(ctx context.Context, kind string, record any) (bool, error) {
	cm, err := s.configMaps().Get(ctx, s.name(kind), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("reading the %s record: %w", kind, err)
	}
	s.stored.Store(cm.Name, cm.Data[recordKey])
	return true, decode(cm, record)
}

// write replaces a record that only the holder of the lease writes.
func (s *Store) write(ctx context.Context, kind, part string, record any) error {
	cm := s.encode(kind, part, record)
	before, exists := s.stored.Load(cm.Name)
	if before == cm.Data[recordKey] {
		return nil
	}
	s.stored.Store(cm.Name, "") // a write that fails may still have arrived
	var err error
	if exists {
		_, err = s.configMaps().Update(ctx, cm, metav1.UpdateOptions{})
	}
	if !exists || apierrors.IsNotFound(err) {
		if _, err = s.create(ctx, cm); apierrors.IsAlreadyExists(err) {
			_, err = s.configMaps().Update(ctx, cm, metav1.UpdateOptions{})
		}
	}
	if err != nil {
		return fmt.Errorf("writing the %s record: %w", kind, err)
	}
	s.stored.Store(cm.Name, cm.Data[recordKey])
	return nil
}

func (s *Store) create(ctx context.Context, cm *corev1.ConfigMap) (*corev1.ConfigMap, error) {
	return inNamespace(ctx, s, func() (*corev1.ConfigMap, error) { return s.configMaps().Create(ctx, cm, metav1.CreateOptions{}) })
}

func (s *Store) delete(ctx context.Context, name string) error {
	s.stored.Delete(name)
	if err := s.configMaps().Delete(ctx, name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

// inNamespace calls create, and again after making the state namespace if that is missing.
func inNamespace[T any](ctx context.Context, s *Store, create func() (T, error)) (T, error) {
	created, err := create()
	if !apierrors.IsNotFound(err) {
		return created, err
	}
	namespace := &corev1.Namespace{Name: s.namespace}
	if _, err := s.core.Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return created, fmt.Errorf("creating the state namespace: %w", err)
	}
	return create()
}
