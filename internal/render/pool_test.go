package render

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"kedge/internal/failure"
)

const endlessLoop = `{{ range until 100000 }}{{ range $.Values.many }}{{ range $.Values.many }}{{ end }}{{ end }}{{ end }}`

func templateRequest(t *testing.T, template string) Request {
	request := requestFor(t, chartOf(files{"templates/a.yaml": template}), `self: "{{ tpl .Values.self . }}"`)
	request.Values["many"] = make([]int, 10000)
	return request
}

func newPool(t *testing.T, options Options) *Pool {
	pool := NewPool(options)
	t.Cleanup(pool.Close)
	return pool
}

func idlePID(pool *Pool) int {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	return pool.idle[0].cmd.Process.Pid
}

// awaitEnd counts a process that nobody has reaped as ended.
func awaitEnd(t *testing.T, pid int) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ") {
			return
		}
	}
	t.Fatalf("process %d still runs", pid)
}

func TestRunawayChartsEndOnlyTheirWorker(t *testing.T) {
	const memory = "charts/web: rendering needs more than the limit of 128 MiB"
	for name, test := range map[string]struct {
		template, want string
		cpuTime        time.Duration
	}{
		"tpl recursion":    {template: `{{ tpl .Values.self . }}`, want: "recursion through tpl"},
		"a dict in itself": {template: `{{ $d := dict }}{{ $_ := set $d "d" $d }}{{ $d }}`, want: "charts/web: rendering recurses without end"},
		"one allocation":   {template: `{{ repeat 1000000000 "x" }}`, want: memory},
		"doubling":         {template: `{{ $s := "x" }}{{ range until 30 }}{{ $s = print $s $s }}{{ end }}`, want: memory},
		"a loop":           {template: endlessLoop, want: "charts/web: rendering takes more than the limit of 500ms", cpuTime: 500 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pool := newPool(t, Options{Memory: 128 << 20, CPUTime: test.cpuTime})
			_, err := pool.Render(t.Context(), templateRequest(t, test.template))
			failsWith(t, err, test.want)
			equal(t, failure.IsTemporary(err), false)
			_, err = pool.Render(t.Context(), templateRequest(t, configMap("a", "")))
			equal(t, err, nil)
		})
	}
}

func TestAHugeAllocationIsCutShort(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells a worker's size")
	}
	pool := newPool(t, Options{Memory: 128 << 20})
	pool.Warm()
	worker := pool.idle[0].cmd
	_, err := pool.Render(t.Context(), templateRequest(t, `{{ repeat 2000000000 "x" }}`))
	failsWith(t, err, "more than the limit of 128 MiB")
	if peak := worker.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10; peak > 1000 {
		t.Errorf("the worker grew to %d MiB", peak)
	}
}

func TestOutputIsBounded(t *testing.T) {
	for _, template := range []string{
		`# {{ repeat 34000000 "x" }}`,
		configMap("a", `a: &a {{ repeat 1000000 "x" }}{{ range until 34 }}, a{{ . }}: *a{{ end }}`),
	} {
		_, err := newPool(t, Options{Memory: 1 << 30}).Render(t.Context(), templateRequest(t, template))
		failsWith(t, err, "larger than the limit of 32 MiB")
	}
}

func TestCancellingEndsTheRender(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	request := templateRequest(t, `{{ lookup "" "" "" "" }}`+endlessLoop)
	request.Lookup = func(context.Context, string, string, string, string) (map[string]any, error) {
		cancel()
		return nil, nil
	}
	_, err := shared.Render(ctx, request)
	equal(t, errors.Is(err, context.Canceled), true)
}

func TestWorkersEndWhenIdleAndAreReplacedWhenKilled(t *testing.T) {
	pool := newPool(t, Options{Idle: 500 * time.Millisecond})
	pool.Warm()
	killed := idlePID(pool)
	equal(t, syscall.Kill(killed, syscall.SIGKILL), nil)
	_, err := pool.Render(t.Context(), templateRequest(t, configMap("a", "")))
	equal(t, err, nil)
	awaitEnd(t, idlePID(pool))
}

func TestWorkersHaveNoneOfTheEnvironment(t *testing.T) {
	t.Setenv("SOPS_AGE_KEY", "hunter2")
	pool := newPool(t, Options{})
	pool.Warm()
	equal(t, strings.Contains(strings.Join(pool.idle[0].cmd.Environ(), " "), "hunter2"), false)
}

// The test runs itself again as the parent, which dies while its worker loops.
func TestWorkersEndWithTheirParent(t *testing.T) {
	if os.Getenv("KEDGE_TEST_PARENT") != "" {
		pool := newPool(t, Options{CPUTime: time.Minute})
		pool.Warm()
		fmt.Print(idlePID(pool))
		request := templateRequest(t, `{{ lookup "" "" "" "" }}`+endlessLoop)
		request.Lookup = func(context.Context, string, string, string, string) (map[string]any, error) {
			time.AfterFunc(100*time.Millisecond, func() { _ = syscall.Kill(os.Getpid(), syscall.SIGKILL) })
			return nil, nil
		}
		_, err := pool.Render(t.Context(), request)
		t.Fatal(err)
	}
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), "KEDGE_TEST_PARENT=1")
	output, _ := parent.Output()
	pid, err := strconv.Atoi(string(output))
	if err != nil {
		t.Fatal(err)
	}
	awaitEnd(t, pid)
}

func TestASlowChartHoldsUpOnlyItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, start, told := newGate(2), time.Now(), 0
		for range 10 {
			go func() {
				if leave, err := g.enter(t.Context(), "slow", func() { told++ }); err == nil {
					<-t.Context().Done()
					leave()
				}
			}()
		}
		synctest.Wait()
		for range 10 {
			leave, err := g.enter(t.Context(), "quick", nil)
			equal(t, err, nil)
			leave()
		}
		equal(t, time.Since(start), slowAfter)
		synctest.Wait()
		g.update(func() {
			equal(t, g.byKey["slow"], 2)
			equal(t, told, 10)
		})
	})
}
