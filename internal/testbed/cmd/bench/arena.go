package main

import (
	"fmt"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"kedge/internal/testbed"
	"kedge/internal/testbed/gittest"
	"kedge/internal/testbed/tools"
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
	*testbed.Session
	releases []string
	repo     *gittest.Repo
	user     *testbed.User // the contender's
	admin    kubernetes.Interface
	arrivals *arrivals
	memory   *memoryGauge
}

func newArena(s *testbed.Session, releases int) *arena {
	a := &arena{Session: s, repo: gittest.New(s), admin: kubernetes.NewForConfigOrDie(s.Cluster.Admin.Config), memory: &memoryGauge{}}
	var err error
	a.user, err = s.Cluster.NewUser("contender")
	s.Check(err)
	_, err = a.admin.CoreV1().Namespaces().Create(s.Context, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, metav1.CreateOptions{})
	s.Check(err)
	a.arrivals = watchArrivals(s, a.admin)

	a.helm("create", filepath.Join(a.repo.Dir, "app"))
	a.repo.Write(gittest.Files{"app/templates/configmap.yaml": configMapTemplate, "app/templates/tests": gittest.Deleted})
	for i := range releases {
		a.releases = append(a.releases, fmt.Sprint("app", i))
	}
	return a
}

func (a *arena) helm(args ...string) string {
	cmd := a.Cluster.Admin.Command(tools.Must(a, "helm"), args...)
	cmd.Dir = a.repo.Dir
	return a.Output(cmd)
}

func valuesPath(release string) string { return "environments/prod/" + release + "/values.yaml" }

func values(release, tag string) string {
	return fmt.Sprintf("fullnameOverride: %s\nreplicaCount: 0\nimage:\n  tag: %s\n", release, tag)
}

func (a *arena) push(releases []string, tag string) {
	files := gittest.Files{}
	for _, release := range releases {
		files[valuesPath(release)] = values(release, tag)
	}
	a.repo.Push("Deploy "+tag, files)
}
