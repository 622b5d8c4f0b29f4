// Command bench times kedge, helmfile and the API server's floor on the same
// repository, each against a fresh control plane, and prints a Markdown table.
//
//	bench [-releases 200] [floor] [kedge] [helmfile]
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"kedge/internal/testbed"
)

func main() {
	releases := flag.Int("releases", 200, "number of releases")
	samples := flag.Int("samples", 5, "single changes and drifts to take the median of")
	binary := flag.String("kedge", "kedge", "path of the kedge binary")
	flag.Parse()
	names := flag.Args()
	if len(names) == 0 {
		names = []string{"floor", "kedge", "helmfile"}
	}
	if err := run(names, *binary, *releases, min(*samples, *releases)); err != nil {
		log.Fatal(err)
	}
}

func run(names []string, binary string, releases, samples int) error {
	binary, err := filepath.Abs(binary)
	if err != nil {
		return err
	}
	if samples < 1 {
		return errors.New("-releases and -samples must be at least 1")
	}
	contenders := map[string]func(*arena) contender{
		"floor":    newFloor,
		"kedge":    func(a *arena) contender { return newKedge(a, binary) },
		"helmfile": newHelmfile,
	}
	var results []result
	for _, name := range names {
		enter, known := contenders[name]
		if !known {
			return fmt.Errorf("%s is none of floor, kedge and helmfile", name)
		}
		log.Printf("timing %s", name)
		err := testbed.WithSession(func(s *testbed.Session) {
			a := newArena(s, releases)
			results = append(results, a.measure(name, enter(a), samples))
		})
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return writeTable(os.Stdout, releases, results)
}
