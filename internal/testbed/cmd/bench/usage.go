package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"kedge/internal/testbed"
)

// memoryGauge samples the proportional set size of a process and its descendants,
// in which shared pages count once. It reads /proc, so it stays zero outside Linux.
type memoryGauge struct{ peak atomic.Int64 }

func (g *memoryGauge) follow(process *testbed.Process) {
	for ; process.Running(); time.Sleep(250 * time.Millisecond) {
		g.peak.Store(max(g.peak.Load(), treeSize(strconv.Itoa(process.PID()))))
	}
}

// treeSize is in KiB. A process that ends while it is read counts as nothing.
func treeSize(pid string) int64 {
	size := ownSize(pid)
	threads, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, thread := range threads {
		children, _ := os.ReadFile(thread)
		for child := range strings.FieldsSeq(string(children)) {
			size += treeSize(child)
		}
	}
	return size
}

func ownSize(pid string) (size int64) {
	rollup, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup")
	_, rest, _ := strings.Cut(string(rollup), "\nPss:")
	_, _ = fmt.Sscan(rest, &size)
	return size
}

// cpuTime is what a running process has used, without its children. It too is zero outside Linux.
func cpuTime(process *testbed.Process) time.Duration {
	const tick, fieldsBeforeTimes = 10 * time.Millisecond, 11
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", process.PID()))
	_, rest, _ := strings.Cut(string(stat), ") ")
	var user, system int64
	if fields := strings.SplitN(rest, " ", fieldsBeforeTimes+1); len(fields) > fieldsBeforeTimes {
		_, _ = fmt.Sscan(fields[fieldsBeforeTimes], &user, &system)
	}
	return time.Duration(user+system) * tick
}
