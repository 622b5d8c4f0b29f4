package render

import (
	"container/list"
	"context"
	"sync"
	"time"
)

// slowAfter is when a job stops counting against the gate's width.
const slowAfter = 2 * time.Second

// gate admits jobs in order, width at a time. So that a chart which hangs holds
// up only its own releases, up to width slow jobs run beside those, and the
// jobs of one key never take more than width places in all.
type gate struct {
	width int

	mu          sync.Mutex
	quick, slow int
	byKey       map[string]int
	waiting     list.List // of *ticket
}

type ticket struct {
	key        string
	admitted   chan struct{}
	timer      *time.Timer // set once admitted
	slow, left bool
}

func newGate(width int) *gate {
	return &gate{width: width, byKey: map[string]int{}}
}

// enter waits for a place. The caller gives it up with leave.
func (g *gate) enter(ctx context.Context, key string) (leave func(), err error) {
	t := &ticket{key: key, admitted: make(chan struct{})}
	var queued *list.Element
	g.update(func() { queued = g.waiting.PushBack(t) })
	leave = func() {
		g.update(func() {
			g.waiting.Remove(queued)
			g.release(t)
		})
	}
	select {
	case <-t.admitted:
		return leave, nil
	case <-ctx.Done():
		leave()
		return nil, ctx.Err()
	}
}

// update makes a change and admits whoever it makes room for.
func (g *gate) update(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
	for next := g.waiting.Front(); next != nil && g.quick < g.width && g.quick+g.slow < 2*g.width; {
		queued, t := next, next.Value.(*ticket)
		next = next.Next()
		if g.byKey[t.key] < g.width {
			g.waiting.Remove(queued)
			g.admit(t)
		}
	}
}

func (g *gate) admit(t *ticket) {
	g.quick++
	g.byKey[t.key]++
	t.timer = time.AfterFunc(slowAfter, func() {
		g.update(func() {
			if !t.left {
				t.slow = true
				g.quick--
				g.slow++
			}
		})
	})
	close(t.admitted)
}

func (g *gate) release(t *ticket) {
	if t.timer == nil {
		return
	}
	t.timer.Stop()
	t.left = true
	if t.slow {
		g.slow--
	} else {
		g.quick--
	}
	if g.byKey[t.key]--; g.byKey[t.key] == 0 {
		delete(g.byKey, t.key)
	}
}
