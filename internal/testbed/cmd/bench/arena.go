package main

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"kedge/internal/testbed/gittest"
)

const (
	namespace = "apps"
	// workers is the concurrency of the floor and of helmfile.
	workers = 10

	configMapTemplate = `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "app.fullname" . }}
  labels: {{- include "app.labels" . | nindent 4 }}
data:
  tag: {{ quote .Values.image.tag }}
`
)

// arena is what every contender starts from. Each release is the chart of helm create
// with a ConfigMap added: four objects, of which a new tag changes two, and no pods.
type arena struct {
	*workshop
	releases []string
	admin    kubernetes.Interface
	arrivals *arrivals
	memory   *memoryGauge
}

func newArena(w *workshop) *arena {
	s := w.Session
	a := &arena{workshop: w, releases: numbered("app", w.options.releases), admin: kubernetes.NewForConfigOrDie(s.Cluster.Admin.Config), memory: &memoryGauge{}}
	_, err := a.admin.CoreV1().Namespaces().Create(s.Context, &corev1.Namespace{Name: namespace}, metav1.CreateOptions{})
	s.Check(err)
	a.arrivals = watchArrivals(s, a.admin)
	a.createChart()
	return a
}

// createChart puts the chart into the folder app.
func (w *workshop) createChart() {
	w.helm("create", "app")
	w.repo.Write(gittest.Files{"app/templates/configmap.yaml": configMapTemplate, "app/templates/tests": gittest.Deleted})
}

func numbered(prefix string, count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprint(prefix, i))
	}
	return names
}

func valuesPath(release string) string { return "environments/prod/" + release + "/values.yaml" }

func values(release, tag string) string {
	return fmt.Sprintf("fullnameOverride: %s\nreplicaCount: 0\nimage:\n  tag: %s\n", release, tag)
}

func (a *arena) push(releases []string, tag string) {
	a.repo.Push("Deploy "+tag, valuesFiles(releases, tag))
}

func valuesFiles(releases []string, tag string) gittest.Files {
	files := gittest.Files{}
	for _, release := range releases {
		files[valuesPath(release)] = values(release, tag)
	}
	return files
}
