// Package testbed runs a throw-away Kubernetes control plane on loopback for
// tests, the demo and the benchmark. etcd, the API server and the controller
// manager are the real programs; only the node is simulated (package kubelet).
package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"kedge/internal/testbed/kubelet"
	"kedge/internal/testbed/tools"
)

const controllers = "deployment,replicaset,statefulset,daemonset,job,ttl-after-finished,disruption,namespace," +
	"garbagecollector,serviceaccount,clusterrole-aggregation,pvc-protection,pv-protection"

// Cluster is a running control plane.
type Cluster struct {
	// Dir holds its data and logs, and is what Attach takes.
	Dir string
	// Admin is a cluster administrator whose requests are not audited.
	Admin *User

	authority *keyPair
	url       string
	cleanups  []func()
}

// Start returns once controllers and node work. ctx bounds the start alone: call Stop.
func Start(ctx context.Context) (*Cluster, error) {
	dir, err := os.MkdirTemp("", "kedge-testbed-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{Dir: dir, cleanups: []func(){func() { _ = os.RemoveAll(dir) }}}
	if err := c.start(ctx); err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

// Attach joins the control plane that another process runs in dir. Stop leaves it running.
func Attach(dir string) (*Cluster, error) {
	c := &Cluster{Dir: dir}
	url, urlErr := os.ReadFile(c.path("url"))
	cert, certErr := os.ReadFile(c.path("ca.crt"))
	key, keyErr := os.ReadFile(c.path("ca.key"))
	err := errors.Join(urlErr, certErr, keyErr)
	if err != nil {
		return nil, fmt.Errorf("no control plane runs in %s: %w", dir, err)
	}
	c.url, c.authority = string(url), &keyPair{cert, key}
	c.Admin, err = c.newUser("admin", adminGroup)
	return c, err
}

// Stop ends what Start started and removes Dir.
func (c *Cluster) Stop() {
	for _, cleanup := range slices.Backward(c.cleanups) {
		cleanup()
	}
	c.cleanups = nil
}

func (c *Cluster) path(name string) string { return filepath.Join(c.Dir, name) }

func (c *Cluster) start(ctx context.Context) error {
	ports, err := FreePorts(3)
	if err != nil {
		return err
	}
	c.url = fmt.Sprintf("https://127.0.0.1:%d", ports[0])
	if err := c.writeConfiguration(); err != nil {
		return err
	}
	client, err := kubernetes.NewForConfig(c.Admin.Config)
	if err != nil {
		return err
	}
	etcd := fmt.Sprintf("http://127.0.0.1:%d", ports[1])
	err = c.run(ctx, "etcd", func() bool { return true }, "--data-dir=etcd", "--unsafe-no-fsync", "--quota-backend-bytes=8000000000",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd, fmt.Sprintf("--listen-peer-urls=http://127.0.0.1:%d", ports[2]))
	if err != nil {
		return err
	}
	serving := func() bool { return client.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error() == nil }
	if err := c.run(ctx, "kube-apiserver", serving, apiServerFlags(ports[0], etcd)...); err != nil {
		return err
	}
	controlling := func() bool {
		_, err := client.CoreV1().ServiceAccounts("default").Get(ctx, "default", metav1.GetOptions{})
		return err == nil
	}
	err = c.run(ctx, "kube-controller-manager", controlling, "--kubeconfig="+c.Admin.Kubeconfig, "--controllers="+controllers,
		"--leader-elect=false", "--secure-port=0", "--kube-api-qps=1000", "--kube-api-burst=2000")
	if err != nil {
		return err
	}
	stop, err := kubelet.Start(ctx, c.Admin.Config)
	if err == nil {
		c.cleanups = append(c.cleanups, stop)
	}
	return err
}

func apiServerFlags(port int, etcd string) []string {
	return []string{
		"--etcd-servers=" + etcd, fmt.Sprintf("--secure-port=%d", port),
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		"--tls-cert-file=server.crt", "--tls-private-key-file=server.key", "--client-ca-file=ca.crt",
		"--service-account-key-file=server.key", "--service-account-signing-key-file=server.key",
		"--service-account-issuer=https://testbed.invalid", "--service-cluster-ip-range=10.96.0.0/16",
		"--authorization-mode=RBAC", "--allow-privileged",
		"--audit-policy-file=audit.yaml", "--audit-log-path=" + auditLog, "--audit-log-maxsize=10000",
		"--kubelet-preferred-address-types=InternalIP", "--disable-admission-plugins=TaintNodesByCondition",
		// A Service has no endpoints here, so a webhook behind one fails at once and nothing dials its cluster IP.
		"--enable-aggregator-routing",
	}
}

func (c *Cluster) writeConfiguration() (err error) {
	if c.authority, err = issue(nil, "testbed"); err != nil {
		return err
	}
	server, err := issue(c.authority, "kube-apiserver")
	if err != nil {
		return err
	}
	for name, content := range map[string][]byte{
		"ca.crt": c.authority.cert, "ca.key": c.authority.key, "server.crt": server.cert, "server.key": server.key,
		"audit.yaml": []byte(auditPolicy), "url": []byte(c.url),
	} {
		if err := os.WriteFile(c.path(name), content, 0o600); err != nil {
			return err
		}
	}
	c.Admin, err = c.newUser("admin", adminGroup)
	return err
}

// run starts a part of the control plane in Dir and waits until it is ready.
func (c *Cluster) run(ctx context.Context, name string, ready func() bool, args ...string) error {
	program, err := tools.Find(name)
	if err != nil {
		return err
	}
	cmd := Command(program, args...)
	cmd.Dir, cmd.Env = c.Dir, []string{"HOME=" + c.Dir}
	process, err := Spawn(cmd, c.path(name+".log"))
	if err != nil {
		return err
	}
	c.cleanups = append(c.cleanups, process.Kill)
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	return process.Await(ctx, ready)
}
