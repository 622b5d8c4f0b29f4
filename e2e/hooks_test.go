package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"kedge/internal/testbed"
)

// hookJob is a list item of values: a Job hook. meta is its name or generateName, and more its further annotations.
func hookJob(meta, events, tag, more string, spec ...string) string {
	return fmt.Sprintf(`
  - apiVersion: batch/v1
    kind: Job
    metadata: {%s, annotations: {helm.sh/hook: %q, %s}}
    spec: {backoffLimit: 0, %s template: {spec: {restartPolicy: Never, containers: [{name: job, image: "job:%s", env: [{name: LOG, value: no such table}]}]}}}`,
		meta, events, more, strings.Join(spec, ""), tag)
}

// jobsStarted lists, in order, the Jobs that a user asked to be created; one with a generated name is "generated".
func (s *scenario) jobsStarted(user *testbed.User) []string {
	var names []string
	for _, request := range s.writes(user) {
		switch {
		case request.Object.Resource != "jobs":
		case request.Verb == "create":
			names = append(names, "generated")
		case request.Verb == "patch":
			names = append(names, request.Object.Name)
		}
	}
	return slices.Compact(names)
}

func TestHooksRunAsInHelm(t *testing.T) {
	s := newScenario(t)
	hooks := "\nobjects:" +
		hookJob("name: a-late", "pre-install", "ok", `helm.sh/hook-weight: "5"`) +
		hookJob("name: z-early", "pre-install", "ok", `helm.sh/hook-weight: "-5", helm.sh/hook-delete-policy: hook-succeeded`) +
		hookJob("generateName: gen-", "post-install", "ok", "") +
		hookJob("name: migrate", "pre-upgrade", "ok", "helm.sh/hook-delete-policy: hook-failed") +
		hookJob("name: brief", "post-upgrade", "ok", "", "ttlSecondsAfterFinished: 0,") +
		hookJob("name: backup", "pre-delete", "ok", "") +
		hookJob("name: farewell", "post-delete", "ok", "") +
		hookJob("name: smoke", "test", "ok", "")
	s.push(release("web", "tag: v1"+hooks), release("quiet", "objects:"+hookJob("name: never", "pre-install", "fail", ""), "hooks: false"))
	s.kedge("sync", "prod")
	s.gone("job/z-early", "job/smoke")
	s.exist("job/a-late")

	// The Helm client rewrites the revision, which must still be kedge's own.
	s.contains(s.helm("test", "web"), "smoke", "Succeeded")
	s.kedge("sync", "prod")
	s.gone(revisionRef("web", 2))

	for _, tag := range []string{"v2", "v3"} { // the second finds the Job of the first
		s.push(release("web", "tag: "+tag+hooks))
		s.kedge("sync", "prod")
	}
	s.push(removed("web"))
	s.kedge("sync", "prod")
	s.equal("hooks", s.jobsStarted(s.user), "[z-early a-late generated migrate brief migrate brief backup farewell]")
	s.gone("deployment/web", revisionRef("web", 3))
}

func TestAFailedHookSaysWhyAndIsNotRepeated(t *testing.T) {
	s := newScenario(t)
	s.push(release("web", "objects:"+hookJob("name: setup", "pre-install", "fail", "")))
	s.contains(s.kedgeExits(1, "sync", "prod"), "pre-install hook failed", "Job $NS/setup", "no such table")
	s.gone("configmap/web")
	uid := s.get("job/setup", ".metadata.uid")

	s.contains(s.kedgeExits(1, "sync", "prod"), "[hook]")
	s.has("job/setup", ".metadata.uid", uid)
	s.gone(revisionRef("web", 2))

	// Nothing has deployed yet, so the next attempt is an install again.
	s.push(release("web", "objects:"+hookJob("name: setup", "pre-install", "ok", "")))
	s.kedge("sync", "prod")
	s.has("job/setup", ".status.succeeded", "1")
}

func TestAFailedDeleteHookStopsTheUninstallUntilItIsForced(t *testing.T) {
	s := newScenario(t)
	s.push(release("other", ""), release("web", "objects:"+
		hookJob("name: lock", "pre-delete", "ok", "helm.sh/hook-delete-policy: hook-succeeded")+hookJob("name: save", "pre-delete", "fail", "")))
	s.kedge("sync", "prod")
	s.push(removed("web"))
	for _, flag := range []string{"--force=false", "--force=false", "--force"} {
		s.contains(s.kedgeExits(1, "sync", "prod/web", flag), "pre-delete hook failed")
	}
	s.equal("hooks", s.jobsStarted(s.user), "[lock save lock save]")
	s.exist("configmap/web")
}

func TestHooksOfOtherKindsAndOneThatItsTTLRemoves(t *testing.T) {
	s := newScenario(t)
	hooks := func(podTag, jobTag string) string {
		return `
secret: {shown: no such table}
objects:
  - |
    apiVersion: v1
    kind: Secret
    metadata: {name: once, annotations: {helm.sh/hook: pre-install}}
    stringData: {password: {{ randAlphaNum 20 }}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: brief, annotations: {helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-delete-policy: hook-succeeded}}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: check, annotations: {helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-weight: "1"}}
    spec: {restartPolicy: Never, containers: [{name: check, image: "check:` + podTag + `", env: [{name: LOG, value: no such table}]}]}` +
			hookJob("name: vanishing", "post-upgrade", jobTag, "", "ttlSecondsAfterFinished: 0,")
	}
	s.push(release("web", hooks("ok", "ok")))
	s.kedge("sync", "prod")
	s.has("pod/check", ".status.phase", "Succeeded")
	password := s.get("secret/once", ".data.password")

	s.push(release("web", hooks("fail", "ok")))
	failure := s.kedgeExits(1, "sync", "prod")
	s.contains(failure, "pre-upgrade hook failed", "Pod $NS/check", "started from check:fail")
	s.lacks(failure, "no such table") // a Secret of the release holds it
	s.gone("configmap/brief")

	s.push(release("web", hooks("ok", "fail")))
	s.contains(s.kedgeExits(1, "sync", "prod"), "post-upgrade hook failed", "BackoffLimitExceeded")
	s.has("secret/once", ".data.password", password)
}

func TestARunningHookIsAwaitedAfterACrash(t *testing.T) {
	s := newScenario(t)
	s.push(release("web", "objects:"+hookJob("name: first", "pre-install", "ok", "")+hookJob("generateName: second-", "pre-install", "hang", `helm.sh/hook-weight: "1"`)))
	crashing := s.startAgent("prod")
	hanging := func() []string {
		return slices.DeleteFunc(strings.Fields(s.kubectl("get", "pods", "-o", "name")), func(pod string) bool { return !strings.Contains(pod, "second-") })
	}
	s.eventually("the second hook runs", func() bool { return len(hanging()) > 0 })
	crashing.Kill()

	next := s.spawnAgent(crashing.user, s.command(crashing.user, binary, "run", "prod", "--repo", s.repo.URL))
	s.patch(hanging()[0], "test", "metadata: {annotations: {testbed/tag: ok}}")
	s.awaitRevision("web", 1, "deployed")
	s.equal("hooks", s.jobsStarted(next.user), "[first generated]")
	s.equal("pods of the second hook", len(hanging()), 1)
}
