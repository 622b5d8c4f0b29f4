package render

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/loader/archive"

	"kedge/internal/chart"
	"kedge/internal/sized"
)

const (
	workerFlag = "--render-worker"
	// chartBudget bounds the files of the charts that a worker keeps loaded.
	chartBudget = 8 << 20
)

// IsWorker reports whether a Pool started this process.
func IsWorker() bool { return len(os.Args) == 4 && os.Args[1] == workerFlag }

// ServeWorker does the parent's jobs until that is gone, and then exits.
func ServeWorker() {
	cpuTime, timeErr := time.ParseDuration(os.Args[2])
	memory, memoryErr := strconv.ParseInt(os.Args[3], 10, 64)
	if err := errors.Join(timeErr, memoryErr); err != nil {
		log.Fatal(err)
	}
	isolate()
	watchdog := newWatchdog(cpuTime, memory)
	w := &worker{parent: newWire(os.Stdin, os.Stdout), charts: sized.New[string, *loadedChart](chartBudget)}
	for {
		var j job
		exitIfAlone(w.parent.receive(&j))
		stop := watchdog.watch()
		r := w.do(j)
		stop()
		exitIfAlone(w.parent.send(r))
	}
}

// isolate cuts the libraries off from everything but the parent.
func isolate() {
	// A terminal signals the whole process group, but when workers end is the parent's decision.
	signal.Ignore(syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM)
	log.SetOutput(io.Discard) // also slog's default; Helm's warnings quote values
	http.DefaultTransport = &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("rendering has no network access")
	}}
	archive.MaxDecompressedChartSize = chart.MaxSize
}

func exitIfAlone(pipeErr error) {
	if pipeErr != nil {
		os.Exit(0)
	}
}

type worker struct {
	parent          *wire
	charts          *sized.Cache[string, *loadedChart]
	capabilities    *common.Capabilities
	capabilitiesKey uint64
}

func (w *worker) do(j job) *reply {
	var r reply
	var err error
	switch {
	case j.Template != nil:
		r.Text, err = w.execute(*j.Template)
	case j.Render.ChartKey == "":
		r.Output, err = w.renderManifests(j.Render)
	default:
		r.Output, err = w.renderChart(j.Render)
	}
	if err != nil {
		return &reply{Faults: toFaults(err)}
	}
	return &r
}

func (w *worker) ask(q question) answer {
	var a answer
	exitIfAlone(w.parent.send(&reply{Question: &q}))
	exitIfAlone(w.parent.receive(&a))
	return a
}

func (a answer) data() ([]byte, error) {
	if a.Err != "" {
		return nil, errors.New(a.Err)
	}
	return a.Data, nil
}
