// Package e2e tests the real binary against a real control plane, Git server and Helm client.
//
// All tests share one control plane. With KEDGE_TESTBED set (see "make testbed") they
// join a running one, and with KEDGE_BINARY set they test that binary.
package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/restmapper"

	"kedge/internal/testbed"
)

// What TestMain sets up. The clients are the administrator's.
var (
	binary        string
	controlPlane  *testbed.Cluster
	clientset     kubernetes.Interface
	dynamicClient dynamic.Interface
	mapper        *restmapper.DeferredDiscoveryRESTMapper
)

func TestMain(m *testing.M) {
	// Children inherit this, so a SIGHUP can't kill an agent that hasn't begun to listen for it.
	signal.Ignore(syscall.SIGHUP)
	var setup errgroup.Group
	setup.Go(func() error { return flag.Set("test.parallel", "8") }) // a new default: scenarios mostly wait
	setup.Go(buildBinary)
	setup.Go(connect)
	code := 1
	if err := setup.Wait(); err != nil {
		fmt.Fprintln(os.Stderr, err)
	} else {
		code = m.Run()
	}
	if controlPlane != nil {
		controlPlane.Stop()
	}
	os.Exit(code)
}

// buildBinary always writes to the same path, where go build can see that nothing changed.
func buildBinary() (err error) {
	if binary = os.Getenv("KEDGE_BINARY"); binary != "" {
		return nil
	}
	if binary, err = filepath.Abs("../bin/e2e/kedge"); err != nil {
		return err
	}
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", binary, "../cmd/agent")
	build.Stderr = os.Stderr
	return build.Run()
}

func connect() (err error) {
	if dir := os.Getenv("KEDGE_TESTBED"); dir != "" {
		controlPlane, err = testbed.Attach(dir)
	} else {
		controlPlane, err = testbed.Start(context.Background())
	}
	if err != nil {
		return err
	}
	clientset = kubernetes.NewForConfigOrDie(controlPlane.Admin.Config)
	dynamicClient = dynamic.NewForConfigOrDie(controlPlane.Admin.Config)
	mapper = restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(clientset.Discovery()))
	return nil
}
