package e2e

import "testing"

// The other tests rely on the simulated node, the audit log and the fixture chart.
func TestTestbedRunsWorkloads(t *testing.T) {
	s := newScenario(t)
	s.write(files{"values.yaml": `
		tag: v1
		objects:
		- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer, ports: [{port: 80}]}}
		- apiVersion: apps/v1
		  kind: DaemonSet
		  metadata: {name: node}
		  spec:
		    selector: {matchLabels: {app: node}}
		    template: {metadata: {labels: {app: node}}, spec: {containers: [{name: app, image: "app:v1"}]}}
		- apiVersion: apps/v1
		  kind: StatefulSet
		  metadata: {name: db}
		  spec:
		    selector: {matchLabels: {app: db}}
		    template: {metadata: {labels: {app: db}}, spec: {containers: [{name: app, image: "app:missing"}]}}
		    volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
		- apiVersion: batch/v1
		  kind: Job
		  metadata: {name: bad}
		  spec:
		    backoffLimit: 0
		    template: {spec: {restartPolicy: Never, containers: [{name: app, image: "app:fail", env: [{name: LOG, value: no such table}]}]}}
		- apiVersion: batch/v1
		  kind: Job
		  metadata: {name: brief}
		  spec:
		    ttlSecondsAfterFinished: 0
		    template: {spec: {restartPolicy: Never, containers: [{name: app, image: "app:v1"}]}}
	`})
	s.helm("install", "web", "charts/app", "--create-namespace", "--values", "values.yaml")
	s.await("deployment/web", ".status.availableReplicas", "1")
	s.await("daemonset/node", ".status.numberReady", "1")
	s.await("service/web", ".status.loadBalancer.ingress[0].ip", "127.0.0.1")
	s.await("persistentvolumeclaim/data-db-0", ".status.phase", "Bound")
	s.await("job/brief", ".metadata.name", absent)
	s.await("job/bad", ".status.failed", "1")
	s.contains(s.kubectl("logs", "job/bad"), "no such table")

	s.await("pod/db-0", ".status.containerStatuses[0].state.waiting.reason", "ImagePullBackOff")
	s.patch("pod/db-0", "test", "metadata: {annotations: {testbed/tag: v1}}")
	s.await("statefulset/db", ".status.readyReplicas", "1")

	deletion := s.tool("kubectl", "delete", "statefulset", "db", "--wait=false")
	deletion.Env = s.user.Command("kubectl").Env
	s.expect(0, deletion)
	s.await("pod/db-0", ".metadata.name", absent)
	s.equal("the user's writes", s.writes(s.user), "[delete /apis/apps/v1/namespaces/$NS/statefulsets/db]")
}
