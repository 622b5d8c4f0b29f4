package cli

import (
	"fmt"
	gosync "sync"
	"time"

	"golang.org/x/term"

	"kedge/internal/layout"
	"kedge/internal/sync"
)

const clearLine = "\r\x1b[K"

// progressLine is the one line of a terminal on which a sync shows how far it is.
type progressLine struct {
	terminal *stream
	began    time.Time
	stopping chan struct{}
	drawing  gosync.WaitGroup

	mu       gosync.Mutex
	releases map[string]sync.Status
}

func startProgress(terminal *stream) *progressLine {
	p := &progressLine{terminal: terminal, began: time.Now(), stopping: make(chan struct{}), releases: map[string]sync.Status{}}
	p.drawing.Go(func() {
		for {
			select {
			case <-p.stopping:
				terminal.printf(clearLine)
				return
			case <-time.After(100 * time.Millisecond):
				p.draw()
			}
		}
	})
	return p
}

func (p *progressLine) update(s sync.Status) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !s.Since.Before(p.releases[s.Release].Since) {
		p.releases[s.Release] = s
	}
}

func (p *progressLine) stop() {
	close(p.stopping)
	p.drawing.Wait()
}

// draw leaves the cursor at the line's start, so that a log message overwrites it.
func (p *progressLine) draw() {
	width, _, err := term.GetSize(int(p.terminal.file.Fd()))
	if err != nil || width < 20 {
		width = 80
	}
	p.terminal.printf("%s%s\r", clearLine, layout.Line(p.text(), width-1))
}

// text counts the releases, and names the one that has been at work longest.
func (p *progressLine) text() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	var slowest *sync.Status
	busy, failed := 0, 0
	for _, s := range p.releases {
		switch s.State {
		case sync.Failed:
			failed++
		case sync.Pending, sync.Waiting:
			busy++
		case sync.Syncing, sync.Progressing, sync.Uninstalling:
			if busy++; slowest == nil || s.Since.Before(slowest.Since) {
				slowest = &s
			}
		default:
		}
	}
	text := fmt.Sprintf("%s  %d of %d settled", time.Since(p.began).Truncate(time.Second), len(p.releases)-busy, len(p.releases))
	if failed > 0 {
		text += fmt.Sprintf(", %d failed", failed)
	}
	if slowest != nil {
		text += fmt.Sprintf("  %s %s %s", slowest.Release, slowest.State, slowest.Message)
	}
	return text
}
