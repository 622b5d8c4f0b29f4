package render

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"time"

	"kedge/internal/failure"
)

// waitTime on top of Options.CPUTime bounds a job by the clock, for one that makes lookups without end.
const waitTime = 2 * time.Minute

// ErrTooSlow marks a render that ran out of processor time, which is costly to find out again.
var ErrTooSlow = errors.New("rendering takes more than the limit")

var (
	errWorkerLost = errors.New("the render worker ended unexpectedly")
	errTooLarge   = errors.New("rendering needs more than the limit")
)

type responder func(context.Context, question) answer

// process is the parent's handle on one worker. It does one job at a time.
type process struct {
	options    Options
	cmd        *exec.Cmd
	wire       *wire
	lastWords  firstBytes
	retirement *time.Timer // guarded by the pool
}

func startProcess(life context.Context, options Options) (*process, error) {
	program, err := ownProgram()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(life, program, workerFlag, options.CPUTime.String(), strconv.FormatInt(options.Memory, 10))
	cmd.Args[0] = os.Args[0]
	// Nothing of the parent's environment, which holds keys and tokens.
	cmd.Env = []string{"GOMAXPROCS=2", "GOTRACEBACK=none"}
	if options.Roomy {
		cmd.Env = append(cmd.Env, "GOGC=300")
	}
	cmd.Dir = "/"
	p := &process{options: options, cmd: cmd}
	cmd.Stderr = &p.lastWords
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.wire = newWire(output, input)
	return p, cmd.Start()
}

func ownProgram() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil // the running version, even after an upgrade has replaced the file
	}
	return os.Executable()
}

// do sends a job and answers questions until it is done. After an error the process is gone.
func (p *process) do(ctx context.Context, j job, respond responder) (*reply, error) {
	bounded, cancel := context.WithTimeout(ctx, p.options.CPUTime+waitTime)
	defer cancel()
	bounded, abort := context.WithCancelCause(bounded)
	defer abort(nil)
	go p.watchMemory(bounded, abort)
	spare := context.AfterFunc(bounded, func() { _ = p.cmd.Process.Kill() })
	done, err := p.converse(bounded, j, respond)
	if spare() && err == nil {
		return done, nil
	}
	p.stop()
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(context.Cause(bounded), errTooLarge):
		return nil, p.outOfMemory()
	case bounded.Err() != nil:
		return nil, failure.New(failure.Template, "rendering did not finish within %s", p.options.CPUTime+waitTime).Retry()
	}
	return nil, p.causeOfDeath()
}

// watchMemory aborts a job that passes the limit. The worker's own watchdog stands still
// while a garbage collection waits for one huge copy to end. Only Linux tells the size.
func (p *process) watchMemory(job context.Context, abort context.CancelCauseFunc) {
	for ticks := time.Tick(checkEvery); ; {
		select {
		case <-job.Done():
			return
		case <-ticks:
		}
		var size, resident, shared int64
		pages, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", p.cmd.Process.Pid))
		_, _ = fmt.Sscan(string(pages), &size, &resident, &shared)
		if (resident-shared)*int64(os.Getpagesize()) > p.options.Memory {
			abort(errTooLarge)
		}
	}
}

func (p *process) converse(ctx context.Context, j job, respond responder) (*reply, error) {
	for err := p.wire.send(&j); ; {
		var r reply
		if err == nil {
			err = p.wire.receive(&r)
		}
		if err != nil || r.Question == nil {
			return &r, err
		}
		err = p.wire.send(new(respond(ctx, *r.Question)))
	}
}

// stop kills and reaps the process. Neither step's error says more than its ProcessState.
func (p *process) stop() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}

// causeOfDeath never quotes the worker's standard error, for a panic can hold values.
func (p *process) causeOfDeath() error {
	said := func(text string) bool { return bytes.Contains(p.lastWords, []byte(text)) }
	switch code := p.cmd.ProcessState.ExitCode(); {
	case said("stack overflow") || said("stack exceeds"):
		return failure.New(failure.Template, "rendering recurses without end").
			WithHint("look for a value that reaches itself through tpl, or a dict that contains itself")
	case code == exitMemory || said("out of memory") || said("cannot allocate memory"):
		return p.outOfMemory()
	case code == exitCPUTime:
		return failure.New(failure.Template, "%w of %s of processor time", ErrTooSlow, p.options.CPUTime).
			WithHint("look for a loop or recursion without end; --render-time raises the limit")
	}
	return failure.New(failure.Template, "%w (%s)", errWorkerLost, p.cmd.ProcessState).Retry()
}

func (p *process) outOfMemory() error {
	return failure.New(failure.Template, "%w of %d MiB of memory", errTooLarge, p.options.Memory>>20).
		WithHint("look for endless recursion through tpl, or a huge range or repeat; --render-memory raises the limit")
}

// firstBytes keeps the start of what is written to it.
type firstBytes []byte

func (b *firstBytes) Write(data []byte) (int, error) {
	const kept = 1024
	*b = append(*b, data[:min(len(data), kept-len(*b))]...)
	return len(data), nil
}
