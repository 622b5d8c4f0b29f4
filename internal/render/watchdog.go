package render

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
	"time"
)

const (
	exitMemory  = 70
	exitCPUTime = 71

	// maxStack is several times what Helm's own limit on nested includes needs.
	maxStack   = 32 << 20
	checkEvery = 10 * time.Millisecond
)

// watchdog ends the worker when a job passes a limit or the parent is gone. It
// polls, because macOS enforces no resource limit on memory. It counts
// processor time, so that a busy machine fails no render.
type watchdog struct {
	cpuTime time.Duration
	memory  uint64
	parent  int
}

func newWatchdog(cpuTime time.Duration, memory int64) watchdog {
	debug.SetMaxStack(maxStack)
	debug.SetMemoryLimit(memory / 4 * 3) // so that garbage never counts against a chart
	// Where there is such a file, the kernel now takes this process before the parent.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	return watchdog{cpuTime: cpuTime, memory: uint64(memory), parent: os.Getppid()}
}

// watch guards one job, until stop is called. That checks once more, so that the next job is never blamed for this one.
func (w watchdog) watch() (stop func()) {
	deadline := usedCPUTime() + w.cpuTime
	done := make(chan struct{})
	go func() {
		ticker := time.NewTicker(checkEvery)
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				w.check(deadline)
			}
		}
	}()
	return func() {
		done <- struct{}{}
		w.check(deadline)
	}
}

func (w watchdog) check(deadline time.Duration) {
	switch {
	case usedMemory() > w.memory:
		os.Exit(exitMemory)
	case usedCPUTime() > deadline:
		os.Exit(exitCPUTime)
	case os.Getppid() != w.parent:
		os.Exit(0)
	}
}

// usedMemory counts an allocation as soon as it is made, before its pages are touched.
func usedMemory() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() - samples[1].Value.Uint64()
}

func usedCPUTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
