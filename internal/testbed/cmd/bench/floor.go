package main

import (
	"bytes"
	"crypto/rand"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"kedge/internal/manifest"
	"kedge/internal/testbed/gittest"
)

const (
	nameMark, tagMark = "release-name", "release-tag"
	// recordSize is about that of Helm's record of one revision of the chart.
	recordSize = 9000
)

// floor does the least that any tool must: for each release, one revision
// Secret and one apply of each changed object, all rendered beforehand.
type floor struct {
	*arena
	client  kubernetes.Interface
	objects []manifest.Object
	record  []byte
}

func newFloor(a *arena) contender {
	f := &floor{arena: a, client: kubernetes.NewForConfigOrDie(a.user.Config), record: make([]byte, recordSize)}
	a.repo.Write(gittest.Files{"floor.yaml": values(nameMark, tagMark)})
	var err error
	f.objects, err = manifest.Parse(a.helm("template", nameMark, "app", "--values", "floor.yaml"))
	a.Check(err)
	rand.Read(f.record)
	return f
}

func (f *floor) deploy(releases []string, tag string) {
	var group errgroup.Group
	group.SetLimit(workers)
	for _, release := range releases {
		group.Go(func() error { return f.send(release, tag) })
	}
	f.Check(group.Wait())
}

func (f *floor) send(release, tag string) error {
	secret := &corev1.Secret{Name: release + "." + tag, Data: map[string][]byte{"release": f.record}}
	if _, err := f.client.CoreV1().Secrets(namespace).Create(f.Context, secret, metav1.CreateOptions{}); err != nil {
		return err
	}
	fill := strings.NewReplacer(nameMark, release, tagMark, tag)
	for _, object := range f.objects {
		if tag != firstTag && !bytes.Contains(object.JSON, []byte(tagMark)) {
			continue
		}
		group := f.client.CoreV1().RESTClient()
		if object.ID.Group == "apps" {
			group = f.client.AppsV1().RESTClient()
		}
		_, err := group.Patch(types.ApplyPatchType).Namespace(namespace).Resource(strings.ToLower(object.ID.Kind)+"s").Name(release).
			Param("fieldManager", "floor").Body([]byte(fill.Replace(string(object.JSON)))).DoRaw(f.Context)
		if err != nil {
			return err
		}
	}
	return nil
}
