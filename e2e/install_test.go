package e2e

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"kedge/internal/testbed/gittest"
)

func TestInstallRunsTheExamplesAndThenManagesItself(t *testing.T) {
	s := newScenario(t)
	s.forgetBinding("kedge-$NS-system")
	const token = "token-of-the-agent"
	s.repo.Intercept(func(w http.ResponseWriter, request *http.Request, git http.Handler) {
		if _, password, _ := request.BasicAuth(); password != token {
			http.Error(w, "who is it?", http.StatusUnauthorized)
			return
		}
		git.ServeHTTP(w, request)
	})
	s.check(os.CopyFS(filepath.Join(s.repo.Dir, "deploy"), os.DirFS("../examples")))
	s.push(files{"deploy/environments/dev/environment.yaml": "id: $NS\nnamespace: $NS\n"})
	install := []string{"install", "dev", "--repo", s.repo.URL, "--path", "deploy", "--state-namespace", "$NS-system", "--image", "kedge:v1"}

	s.env = []string{"KEDGE_GIT_TOKEN=" + token, "SOPS_AGE_KEY_FILE=deploy/demo-age-key.txt"}
	s.lacks(s.kedgeExits(0, install...), token, "AGE-SECRET-KEY")
	own := s.kedge(append(install, "--print", "--without-secrets")...)
	s.lacks(own, "kind: Secret")
	s.env = nil
	s.has("namespace/$NS-system", `.metadata.labels.pod-security\.kubernetes\.io/enforce`, "restricted")
	a := s.runInstalledPod("$NS-system")
	s.awaitRevision("web", 1, "deployed")
	s.has("secret/api", ".data.DATABASE_PASSWORD", "ZGVtby1wYXNzd29yZC1vZi1kZXY=")

	const deployment = "deployment/$NS-system/kedge"
	s.push(files{
		"deploy/environments/dev/kedge/release.yaml":       "manifests: ./objects\nnamespace: $NS-system\nadopt: true\n",
		"deploy/environments/dev/kedge/objects/kedge.yaml": own,
	})
	s.await("secret/$NS-system/sh.helm.release.v1.kedge.v1", ".metadata.labels.status", "deployed")
	s.equal("the number of ReplicaSets", len(strings.Fields(s.kubectl("get", "replicasets", "--namespace", "$NS-system", "-o", "name"))), 1)
	s.push(files{"deploy/environments/dev/kedge/objects/kedge.yaml": strings.Replace(own, "kedge:v1", "kedge:v2", 1)})
	s.await("secret/$NS-system/sh.helm.release.v1.kedge.v2", ".metadata.labels.status", "deployed")

	s.contains(s.kedge(install...), "belongs to release kedge")
	s.has(deployment, ".spec.template.spec.containers[0].image", "kedge:v2")

	s.push(files{"deploy/environments/dev/kedge": gittest.Deleted})
	s.await(deployment, `.metadata.labels.kedge\.dev/owner`, "")
	s.push(files{"deploy/environments/dev/web/values.yaml": "replicas: 2\n"})
	s.awaitRevision("web", 2, "deployed")
	s.has(deployment, ".metadata.name", "kedge")
	s.lacks(a.Log(), token, "forbidden")
}

func TestInstallFromTheNamespacedKustomization(t *testing.T) {
	s := newScenario(t)
	s.push(release("web", "tag: v1"))
	s.check(os.CopyFS(filepath.Join(s.repo.Dir, "kedge"), os.DirFS("../manifests")))
	s.write(files{"mine/kustomization.yaml": `
		namespace: $NS
		resources: [../kedge/namespaced]
		components: [../kedge/parts/standby]
		patches:
		  - target: {kind: Deployment}
		    patch: '- {op: replace, path: /spec/template/spec/containers/0/args/2, value: "--repo=` + s.repo.URL + `"}'
	`})
	s.kubectl("create", "namespace", "$NS")
	s.kubectl("apply", "--kustomize", "mine")
	s.await("deployment/kedge", ".status.readyReplicas", "2")

	leader := s.runInstalledPod("$NS")
	s.awaitRevision("web", 1, "deployed")
	s.runInstalledPod("$NS")
	s.equal("the leader's exit code", leader.stop(), 0)
	s.patch("deployment/web", "kubectl-edit", "spec: {replicas: 5}")
	s.await("deployment/web", ".spec.replicas", "1")
}

func TestInstallWithRolesInSeveralNamespaces(t *testing.T) {
	s := newScenario(t)
	s.push(release("web", "tag: v1"))
	s.kubectl("create", "namespace", "$NS")
	s.kubectl("create", "namespace", "$NS-system")
	s.lacks(s.kedge("install", "prod", "--repo", s.repo.URL, "--state-namespace", "$NS-system", "--namespaces", "$NS"), "Cluster")
	s.runInstalledPod("$NS-system")
	s.awaitRevision("web", 1, "deployed")
}

func TestInstallAgainLosesNothing(t *testing.T) {
	s := newScenario(t)
	s.forgetBinding("kedge-$NS")
	s.kubectl("create", "namespace", "$NS")
	s.write(files{"old.key": "old", "new.key": "new"})
	install := []string{"install", "--repo", s.repo.URL, "--state-namespace", "$NS"}

	s.contains(s.kedge(append(install, "prod", "--sops-key-file", "old.key")...), "left: it is not kedge's")
	s.has("namespace/$NS", `.metadata.labels.pod-security\.kubernetes\.io/enforce`, "")
	s.kedge(append(install, "prod", "--sops-key-file", "new.key")...)
	s.contains(s.get("secret/kedge-sops", ".data"), "b2xk", "bmV3")
	s.contains(s.kedgeExits(1, append(install, "staging")...), "runs environment prod", "nothing was changed")
}

func (s *scenario) forgetBinding(name string) {
	s.Cleanup(func() {
		s.check(clientset.RbacV1().ClusterRoleBindings().Delete(context.Background(), s.expand(name), metav1.DeleteOptions{}))
	})
}

// runInstalledPod does for the agent's pod, once it is admitted, what a kubelet would: it runs the binary
// with the pod's arguments, variables, volumes and ServiceAccount, and waits for its probes. Mount paths
// move into a temporary folder, the port moves to loopback, and the token comes in a kubeconfig.
func (s *scenario) runInstalledPod(namespace string) *agent {
	s.Helper()
	namespace = s.expand(namespace)
	var pod corev1.Pod
	s.eventually("the agent's pod is admitted", func() bool {
		pods, err := clientset.CoreV1().Pods(namespace).List(s.Context(), metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=kedge"})
		s.check(err)
		for _, pod = range pods.Items {
			return true
		}
		return false
	})
	container, address := pod.Spec.Containers[0], s.freeAddress()
	moves := append(s.mountVolumes(pod), "--listen=:8080", "--listen="+address)
	user := s.newUser("pod")
	cmd := user.Command(binary)
	cmd.Dir, cmd.Env = user.Home, []string{"KUBECONFIG=" + user.Kubeconfig, "TMPDIR=" + user.Home}
	for _, variable := range container.Env {
		if from := variable.ValueFrom; from != nil {
			s.equal(variable.Name, from.FieldRef.FieldPath, "metadata.namespace")
			variable.Value = namespace
		}
		cmd.Env = append(cmd.Env, variable.Name+"="+strings.NewReplacer(moves...).Replace(variable.Value))
		moves = append(moves, "$("+variable.Name+")", variable.Value)
	}
	for _, arg := range container.Args {
		cmd.Args = append(cmd.Args, strings.NewReplacer(moves...).Replace(arg))
	}

	token, err := clientset.CoreV1().ServiceAccounts(namespace).CreateToken(s.Context(), pod.Spec.ServiceAccountName, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	s.check(err)
	kubeconfig, err := clientcmd.LoadFromFile(user.Kubeconfig)
	s.check(err)
	kubeconfig.AuthInfos[user.Name] = &api.AuthInfo{Token: token.Status.Token}
	s.check(clientcmd.WriteToFile(*kubeconfig, user.Kubeconfig))

	a := s.spawnAgent(user, cmd)
	for _, probe := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe} {
		s.eventually(probe.HTTPGet.Path+" answers", func() bool {
			if !a.Running() {
				s.Fatal("the agent has ended")
			}
			response, err := http.Get("http://" + address + probe.HTTPGet.Path)
			return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
		})
	}
	return a
}

// mountVolumes returns pairs of a mount path and the folder that stands for it.
func (s *scenario) mountVolumes(pod corev1.Pod) (moves []string) {
	folders := map[string]string{}
	for _, volume := range pod.Spec.Volumes {
		folders[volume.Name] = s.TempDir()
		if volume.Secret == nil || *volume.Secret.Optional && s.object("secret/"+pod.Namespace+"/"+volume.Secret.SecretName) == nil {
			continue
		}
		secret, err := clientset.CoreV1().Secrets(pod.Namespace).Get(s.Context(), volume.Secret.SecretName, metav1.GetOptions{})
		s.check(err)
		for name, content := range secret.Data {
			s.check(os.WriteFile(filepath.Join(folders[volume.Name], name), content, os.FileMode(*volume.Secret.DefaultMode)))
		}
	}
	for _, mount := range pod.Spec.Containers[0].VolumeMounts {
		moves = append(moves, mount.MountPath, folders[mount.Name])
	}
	return moves
}
