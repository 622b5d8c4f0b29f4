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
// jobs of one key never take more than width places in all. Those that queue
// behind a slow job of their key count as slow from the start.
type gate struct {
	width int

	mu               sync.Mutex
	quick, slow      int
	byKey, slowByKey map[string]int
	waiting          list.List // of *ticket
}

type ticket struct {
	key        string
	admitted   chan struct{}
	onSlow     func()
	timer      *time.Timer // set once admitted
	slow, left bool
}

func newGate(width int) *gate {
	return &gate{width: width, byKey: map[string]int{}, slowByKey: map[string]int{}}
}

// enter waits for a place. The caller gives it up with leave.
// onSlow may be nil. It is called at most once, and must not block.
func (g *gate) enter(ctx context.Context, key string, onSlow func()) (leave func(), err error) {
	t := &ticket{key: key, admitted: make(chan struct{}), onSlow: onSlow}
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
	for next := g.waiting.Front(); next != nil; {
		queued, t := next, next.Value.(*ticket)
		next = next.Next()
		if g.slowByKey[t.key] > 0 {
			t.markSlow()
		}
		if g.hasRoom(t) {
			g.waiting.Remove(queued)
			g.admit(t)
		}
	}
}

func (g *gate) hasRoom(t *ticket) bool {
	return g.byKey[t.key] < g.width && g.quick+g.slow < 2*g.width && (t.slow && g.slow < g.width || g.quick < g.width)
}

func (t *ticket) markSlow() {
	if !t.slow && t.onSlow != nil {
		t.onSlow()
	}
	t.slow = true
}

func (g *gate) admit(t *ticket) {
	g.count(t, 1)
	t.timer = time.AfterFunc(slowAfter, func() {
		g.update(func() {
			if !t.left {
				g.count(t, -1)
				t.markSlow()
				g.count(t, 1)
			}
		})
	})
	close(t.admitted)
}

func (g *gate) release(t *ticket) {
	if t.timer != nil {
		t.timer.Stop()
		t.left = true
		g.count(t, -1)
	}
}

func (g *gate) count(t *ticket, change int) {
	if t.slow {
		g.slow += change
		g.slowByKey[t.key] += change
	} else {
		g.quick += change
	}
	if g.byKey[t.key] += change; g.byKey[t.key] == 0 {
		delete(g.byKey, t.key)
		delete(g.slowByKey, t.key)
	}
}
