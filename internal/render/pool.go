package render

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"kedge/internal/failure"
)

// The defaults of Options.
const (
	DefaultCPUTime = 10 * time.Second
	DefaultMemory  = 256 << 20
	DefaultWorkers = 2
	defaultIdle    = time.Minute
)

// Options bound a pool. A zero field takes its default.
type Options struct {
	Workers int           // renders at a time
	CPUTime time.Duration // of one render
	Memory  int64         // of one worker, in bytes
	Idle    time.Duration // after which an unused worker ends
	// Roomy workers collect garbage less often, within Memory. It suits a command that soon ends.
	Roomy bool
}

// Pool runs templates in worker processes, which it starts when it needs them.
// It is safe for concurrent use.
type Pool struct {
	options Options
	gate    *gate
	life    context.Context // workers are killed when it ends
	end     context.CancelFunc

	mu              sync.Mutex
	idle            []*process // the last one was used last
	capabilities    *Capabilities
	capabilitiesKey uint64
}

// NewPool starts no process yet. The program's main function must call ServeWorker if IsWorker.
func NewPool(options Options) *Pool {
	options.Workers = cmp.Or(options.Workers, DefaultWorkers)
	options.CPUTime = cmp.Or(options.CPUTime, DefaultCPUTime)
	options.Memory = cmp.Or(options.Memory, DefaultMemory)
	options.Idle = cmp.Or(options.Idle, defaultIdle)
	life, end := context.WithCancel(context.Background())
	return &Pool{options: options, gate: newGate(options.Workers), life: life, end: end}
}

// Warm has a worker start up now, for a render that is likely to follow. It does not wait for it.
func (p *Pool) Warm() {
	// The render will meet the same error and report it.
	if worker, _, err := p.take(); err == nil {
		p.put(worker)
	}
}

// Close ends all workers. Renders that are under way fail.
func (p *Pool) Close() {
	p.end()
	p.mu.Lock()
	idle := p.idle
	p.idle = nil
	p.mu.Unlock()
	for _, worker := range idle {
		worker.stop()
	}
}

// run has a worker do one job. Jobs with the same key are likely to be equally slow.
func (p *Pool) run(ctx context.Context, key string, onSlow func(), j job, respond responder) (*reply, error) {
	leave, err := p.gate.enter(ctx, key, onSlow)
	if err != nil {
		return nil, err
	}
	defer leave()
	for {
		worker, reused, err := p.take()
		if err != nil {
			return nil, failure.New(failure.Template, "starting a render worker: %w", err).Retry()
		}
		done, err := worker.do(ctx, j, respond)
		if err == nil {
			p.put(worker)
			return done, nil
		}
		// A worker may have been killed while it was idle, which is no fault of this job.
		if !reused || !errors.Is(err, errWorkerLost) {
			return nil, err
		}
	}
}

func (p *Pool) take() (worker *process, reused bool, err error) {
	p.mu.Lock()
	if last := len(p.idle) - 1; last >= 0 {
		worker = p.idle[last]
		p.idle = slices.Delete(p.idle, last, last+1)
		worker.retirement.Stop()
	}
	p.mu.Unlock()
	if worker != nil {
		return worker, true, nil
	}
	worker, err = startProcess(p.life, p.options)
	return worker, false, err
}

func (p *Pool) put(worker *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	idle := p.options.Idle
	if len(p.idle) >= p.options.Workers || p.life.Err() != nil {
		idle = 0
	}
	p.idle = append(p.idle, worker)
	worker.retirement = time.AfterFunc(idle, func() { p.retire(worker) })
}

func (p *Pool) retire(worker *process) {
	p.mu.Lock()
	i := slices.Index(p.idle, worker)
	if i >= 0 {
		p.idle = slices.Delete(p.idle, i, i+1)
	}
	p.mu.Unlock()
	if i >= 0 {
		worker.stop()
	}
}

// keyOf numbers capabilities, so that workers fetch them only when they change.
func (p *Pool) keyOf(capabilities *Capabilities) uint64 {
	if capabilities == nil {
		return 0
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if capabilities != p.capabilities {
		p.capabilities = capabilities
		p.capabilitiesKey++
	}
	return p.capabilitiesKey
}
