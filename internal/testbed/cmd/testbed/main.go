// Command testbed serves developers:
//
//	testbed up          runs a control plane until Ctrl-C, for tests to reuse
//	testbed tool NAME…  installs programs and prints their paths
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"kedge/internal/testbed"
	"kedge/internal/testbed/tools"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(args []string) error {
	switch {
	case len(args) == 1 && args[0] == "up":
		return up()
	case len(args) > 1 && args[0] == "tool":
		return printTools(args[1:])
	default:
		return errors.New("usage: testbed up | testbed tool NAME…")
	}
}

func up() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	cluster, err := testbed.Start(ctx)
	if err != nil {
		return err
	}
	defer cluster.Stop()
	fmt.Printf("export KEDGE_TESTBED=%s KUBECONFIG=%s\n", cluster.Dir, cluster.Admin.Kubeconfig)
	<-ctx.Done()
	return nil
}

func printTools(names []string) error {
	for _, name := range names {
		path, err := tools.Find(name)
		if err != nil {
			return err
		}
		fmt.Println(path)
	}
	return nil
}
