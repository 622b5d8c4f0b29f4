package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// life takes the release app from its install to its uninstall, behind a proxy, and knows what each stage must leave.
type life struct {
	*scenario
	proxy *proxy

	mu sync.Mutex
	// hooks and passwords are what the API server has accepted since the install began.
	hooks     []string
	passwords map[string][]string
}

// stage is one commit and its outcome.
type stage struct {
	name  string
	files files
	// writes is about how many requests change something if nothing goes wrong.
	writes int

	// objects leaves out the revisions and what controllers make.
	objects, revisions, hooks string
	// renders counts the passwords generated so far, and password says which of them is live.
	renders, password int
	reverted          bool
}

// passwords has one that the chart keeps through lookup, and one that each render makes anew.
const passwords = `
  - |
    {{- $live := lookup "v1" "Secret" .Release.Namespace "login" }}
    apiVersion: v1
    kind: Secret
    metadata: {name: login}
    data:
      kept: {{ dig "data" "kept" (randAlphaNum 16 | b64enc) $live | quote }}
      fresh: {{ randAlphaNum 16 | b64enc | quote }}`

const deletedAtItsEnd = `helm.sh/hook-delete-policy: "hook-succeeded,hook-failed"`

func hookPod(meta, events, tag string) string {
	return fmt.Sprintf(`
  - apiVersion: v1
    kind: Pod
    metadata: {%s, annotations: {helm.sh/hook: %q, %s}}
    spec: {restartPolicy: Never, containers: [{name: hook, image: "hook:%s"}]}`, meta, events, deletedAtItsEnd, tag)
}

func appAt(version, verdict string, extras ...string) files {
	values := fmt.Sprintf("tag: %s\nconfig: {v: %[1]s}\nobjects:", version) + passwords +
		hookJob("name: setup", "pre-install", "ok", deletedAtItsEnd) +
		hookPod("generateName: migrate-", "pre-upgrade", "ok") +
		hookPod("name: verify", "post-install,post-upgrade", verdict) +
		hookPod("name: undo", "post-rollback", "ok") +
		hookPod("name: backup", "pre-delete", "ok") +
		hookPod("generateName: farewell-", "post-delete", "ok")
	for _, name := range extras {
		values += fmt.Sprintf("\n  - {apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {v: %s}}", name, version)
	}
	return release("app", values, "onFailure: revert")
}

var stages = []stage{{
	name: "install", files: appAt("v1", "ok", "old", "older"), writes: 13,
	objects:   "configmaps/app=v1 configmaps/old=v1 configmaps/older=v1 deployments/app=app:v1 secrets/login",
	revisions: "1:deployed", hooks: "setup verify", renders: 1,
}, {
	name: "upgrade and prune", files: appAt("v2", "ok", "new"), writes: 15,
	objects:   "configmaps/app=v2 configmaps/new=v2 deployments/app=app:v2 secrets/login",
	revisions: "1:superseded 2:deployed", hooks: "migrate- verify", renders: 2, password: 1,
}, {
	name: "revert", files: appAt("v3", "fail", "bad"), writes: 24,
	objects:   "configmaps/app=v2 configmaps/new=v2 deployments/app=app:v2 secrets/login",
	revisions: "1:superseded 2:superseded 3:failed 4:deployed", hooks: "migrate- verify undo", renders: 3, password: 1, reverted: true,
}, {
	name: "uninstall", files: removed("app"), writes: 16, hooks: "backup farewell-", renders: 3,
}}

// newLife commits a second release, which nothing may touch.
func newLife(s *scenario) *life {
	l := &life{scenario: s, passwords: map[string][]string{}}
	l.proxy = s.newProxy(l.note)
	s.push(configured("bystander", 1))
	return l
}

// observed is what the checks read of any object.
type observed struct {
	Kind     string
	Metadata metav1.ObjectMeta
	Data     map[string]string
	Spec     struct {
		Template struct {
			Spec struct{ Containers []struct{ Image string } }
		}
	}
}

func (l *life) note(code int, body []byte) {
	var object observed
	if json.Unmarshal(body, &object) != nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if code == http.StatusCreated && (object.Kind == "Job" || object.Kind == "Pod") {
		l.hooks = append(l.hooks, cmp.Or(object.Metadata.GenerateName, object.Metadata.Name))
	}
	for key, value := range object.Data {
		if object.Metadata.Name == "login" && !slices.Contains(l.passwords[key], value) {
			l.passwords[key] = append(l.passwords[key], value)
		}
	}
}

// pass commits a stage, calls meanwhile until the cluster and Git are as they should be, and checks how they got there.
func (l *life) pass(st stage, meanwhile func()) {
	l.Helper()
	l.mu.Lock()
	if l.hooks = nil; st.renders == 1 {
		clear(l.passwords)
	}
	l.mu.Unlock()
	commit := l.push(st.files)
	want := fmt.Sprintf("objects: %s\nrevisions: %s\nreverts: %d", st.objects, st.revisions, map[bool]int{true: 1}[st.reverted])
	state := func() string {
		return l.inventory() + "\nreverts: " + l.repo.Git("-C", l.repo.Bare, "rev-list", "--count", commit+"..main")
	}
	if !poll(func() bool { meanwhile(); return strings.HasPrefix(want, l.inventory()+"\n") && state() == want }) {
		l.Fatalf("%s left\n%s\nwant\n%s", st.name, state(), want)
	}
	if st.reverted {
		l.repo.Pull()
		l.equal("what the revert left of the commit", l.repo.Git("diff", commit+"^", "HEAD"), "")
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	l.equal(st.name+": the hooks that ran", strings.Join(l.hooks, " "), st.hooks)
	l.equal(st.name+": the number of kept passwords", len(l.passwords["kept"]), 1)
	l.equal(st.name+": the number of fresh passwords", len(l.passwords["fresh"]), st.renders)
	if st.objects != "" {
		l.has("secret/login", ".data.fresh", l.passwords["fresh"][st.password])
	}
	l.has("configmap/bystander", ".data.v", "1")
	l.gone(revisionRef("bystander", 2))
}

// inventory lists all that is in the namespace, other than the bystander.
func (l *life) inventory() string {
	var objects, revisions []string
	for _, name := range []string{"configmaps.v1.", "deployments.v1.apps", "jobs.v1.batch", "pods.v1.", "secrets.v1."} {
		resource, _ := schema.ParseResourceArg(name)
		list, err := dynamicClient.Resource(*resource).Namespace(l.ns).List(l.Context(), metav1.ListOptions{})
		l.check(err)
		for _, item := range list.Items {
			var object observed
			encoded, err := item.MarshalJSON()
			l.check(cmp.Or(err, json.Unmarshal(encoded, &object)))
			meta, value := object.Metadata, object.Data["v"]
			if resource.Resource == "deployments" {
				value = object.Spec.Template.Spec.Containers[0].Image
			}
			switch {
			case strings.Contains(meta.Name, "bystander"), len(meta.OwnerReferences) > 0:
			case meta.Labels["owner"] == "helm":
				revisions = append(revisions, meta.Labels["version"]+":"+meta.Labels["status"])
			default:
				objects = append(objects, strings.TrimSuffix(resource.Resource+"/"+meta.Name+"="+value, "="))
			}
		}
	}
	return fmt.Sprintf("objects: %s\nrevisions: %s", strings.Join(objects, " "), strings.Join(revisions, " "))
}
