// Command bench prints Markdown tables of kedge's speed and size.
//
//	bench [flags] [SUITE...]
//
// The suites floor, kedge and helmfile are the default: each deploys the same repository
// to a fresh control plane. The suite running is kedge followed by measures of the agent
// and of commands. The suites render, chart, history and sources need no control plane.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"kedge/internal/testbed"
)

type options struct {
	binary                            string
	charts                            []string
	releases, samples, commits, stuck int
	foreign                           int
	rest                              time.Duration
}

func main() {
	var o options
	flag.StringVar(&o.binary, "kedge", "kedge", "path of the kedge binary")
	flag.IntVar(&o.releases, "releases", 200, "number of releases")
	flag.IntVar(&o.samples, "samples", 5, "changes, drifts and runs of a command to take the median of")
	flag.DurationVar(&o.rest, "rest", 30*time.Second, "running: how long to watch the agent at rest")
	flag.IntVar(&o.stuck, "stuck", 100, "running: releases that never become ready")
	flag.IntVar(&o.foreign, "foreign", 0, "running: Secrets and ConfigMaps to add that aren't kedge's")
	flag.IntVar(&o.commits, "commits", 20000, "history: commits in the repository")
	flag.Func("chart", "chart: `folder` of a chart with its dependencies; may be repeated", func(dir string) error {
		o.charts = append(o.charts, dir)
		return nil
	})
	flag.Parse()
	names := flag.Args()
	if len(names) == 0 {
		names = []string{"floor", "kedge", "helmfile"}
	}
	if err := run(names, o); err != nil {
		log.Fatal(err)
	}
}

func run(names []string, o options) (err error) {
	if o.binary, err = filepath.Abs(o.binary); err != nil {
		return err
	}
	if o.samples = min(o.samples, o.releases); o.samples < 1 {
		return errors.New("-releases and -samples must be at least 1")
	}
	var results []result
	race := func(w *workshop, name string, enter func(*arena) contender) contender {
		a := newArena(w)
		c := enter(a)
		results = append(results, a.measure(name, c))
		return c
	}
	online, offline := testbed.WithSession, testbed.WithOfflineSession
	suites := map[string]struct {
		within func(func(*testbed.Session)) error
		run    func(*workshop)
	}{
		"floor":    {online, func(w *workshop) { race(w, "floor", newFloor) }},
		"kedge":    {online, func(w *workshop) { race(w, "kedge", newKedge) }},
		"helmfile": {online, func(w *workshop) { race(w, "helmfile", newHelmfile) }},
		"running":  {online, func(w *workshop) { race(w, "kedge", newKedge).(*kedge).measureRunning() }},
		"render":   {offline, measureRender},
		"chart":    {offline, measureCharts},
		"history":  {offline, measureHistory},
		"sources":  {offline, measureSources},
	}
	for _, name := range names {
		if suites[name].run == nil {
			return fmt.Errorf("%s is none of floor, kedge, helmfile, running, render, chart, history and sources", name)
		}
	}
	// What has been measured is printed even if a later suite fails.
	var figures strings.Builder
	for _, name := range names {
		log.Printf("timing %s", name)
		if err = suites[name].within(func(s *testbed.Session) { suites[name].run(newWorkshop(s, o, &figures)) }); err != nil {
			err = fmt.Errorf("%s: %w", name, err)
			break
		}
	}
	if len(results) > 0 {
		err = errors.Join(err, writeTable(os.Stdout, o.releases, results))
	}
	fmt.Print(figures.String())
	return err
}
