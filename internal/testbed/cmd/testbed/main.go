// Command testbed serves developers:
//
//	testbed up          runs a control plane until Ctrl-C, for tests to reuse
//	testbed tool NAME…  installs programs and prints their paths
package main

import (
	"errors"
	"fmt"
	"log"
	"os"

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
		return testbed.WithSession(up)
	case len(args) > 1 && args[0] == "tool":
		return printTools(args[1:])
	default:
		return errors.New("usage: testbed up | testbed tool NAME…")
	}
}

func up(s *testbed.Session) {
	fmt.Printf("export KEDGE_TESTBED=%s KUBECONFIG=%s\n", s.Cluster.Dir, s.Cluster.Admin.Kubeconfig)
	<-s.Context.Done()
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
