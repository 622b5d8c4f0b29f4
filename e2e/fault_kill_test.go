package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"
)

// tripwire kills an agent at a request that changes something: before that is carried out, before its
// answer, or up to 30 ms after. Only such requests change what the next agent finds.
type tripwire struct {
	*scenario
	dice *dice

	mu     sync.Mutex
	victim *agent
	// countdown is the number of the fatal request from now on; below one, there is none.
	countdown int
	instants  []string
}

func (w *tripwire) arm(victim *agent, countdown int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.victim, w.countdown = victim, countdown
}

func (w *tripwire) intercept(answer http.ResponseWriter, r *http.Request, server http.Handler) {
	w.mu.Lock()
	victim, when := w.victim, ""
	if w.changes(r) {
		if w.countdown--; w.countdown == 0 {
			when = []string{"before", "during", "after"}[w.dice.roll(3)]
			w.instants = append(w.instants, fmt.Sprint(when, " ", r.Method, " ", strings.TrimPrefix(r.URL.Path[max(0, strings.Index(r.URL.Path, w.ns)):], w.ns)))
		}
	}
	w.mu.Unlock()
	switch when {
	case "before":
		victim.Kill()
	case "during":
		server.ServeHTTP(httptest.NewRecorder(), r)
		victim.Kill()
	case "after":
		server.ServeHTTP(answer, r)
		time.AfterFunc(time.Duration(w.dice.roll(30_000))*time.Microsecond, victim.Kill)
	default:
		server.ServeHTTP(answer, r)
	}
}

// disarm returns the instants at which it has killed since the last call.
func (w *tripwire) disarm() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	instants := w.instants
	w.countdown, w.instants = 0, nil
	return instants
}

func TestFaultKillAtAnyInstant(t *testing.T) {
	t.Parallel()
	for lane := range size(1, 4) {
		t.Run(fmt.Sprint(lane), func(t *testing.T) { killRepeatedly(newLife(newScenario(t)), newDice(lane), size(1, 50)) })
	}
}

func TestFaultKillBeforeAFailedHookIsDeleted(t *testing.T) {
	s := newScenario(t)
	p := s.newProxy(nil)
	first := p.startAgent()
	p.intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodDelete && first.Running() {
			first.Kill()
			return
		}
		server.ServeHTTP(w, r)
	})
	s.push(release("web", "objects:"+hookPod("name: done", "pre-install", "ok")+hookPod("name: failed", "pre-install", "fail")))
	s.eventually("the agent is killed", func() bool { return !first.Running() })
	s.exist("pod/done", "pod/failed")
	p.startAgent()
	s.await("pod/done", ".kind", absent)
	s.gone("pod/failed")
	s.awaitRevision("web", 1, "failed")
}

// killRepeatedly goes through whole lives until it has killed often enough.
func killRepeatedly(l *life, dice *dice, enough int) {
	const killsPerStage = 4
	wire := &tripwire{scenario: l.scenario, dice: dice}
	l.proxy.intercept(wire.intercept)
	l.repo.Intercept(wire.intercept)
	a := l.proxy.startAgent()
	l.awaitRevision("bystander", 1, "deployed")
	defer func() {
		if l.Failed() {
			l.Logf("killed %q", wire.disarm())
		}
	}()
	total := 0
	for total < enough {
		for _, st := range stages {
			restarts := 0
			restartIfDead := func() {
				if a.Running() {
					return
				}
				if code := a.Wait(); code != -1 {
					l.Fatalf("the agent ended by itself, with code %d", code)
				}
				wire.arm(nil, 0)
				if a, restarts = l.proxy.startAgent(), restarts+1; restarts < killsPerStage {
					wire.arm(a, 1+dice.roll(st.writes/2))
				}
			}
			wire.arm(a, 1+dice.roll(st.writes))
			l.pass(st, restartIfDead)
			instants := wire.disarm()
			l.eventually("the last kill has struck", func() bool { restartIfDead(); wire.arm(a, 0); return restarts >= len(instants) })
			l.Logf("%s: %d kills: %s", st.name, len(instants), strings.Join(instants, ", "))
			total += len(instants)
		}
	}
	l.Logf("%d kills in all", total)
	l.awaitRecorded("bystander", "deployed")
	l.awaitLog(a, "guarding") // after a late kill, it has yet to handle signals and take over the lease
	l.equal("the exit code", a.stop(), 0)
	left, err := os.ReadDir(a.user.Home)
	l.check(err)
	l.equal("what is left in $TMPDIR", left, "[d .cache/ - kubeconfig]")
}
