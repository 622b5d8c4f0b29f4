package state

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gofrs/flock"
)

// presence proves to a successor on the same host, or in the same pod, that a holder has died.
// The holder locks a temporary file that is named in its identity, and the kernel unlocks it when
// the process ends. A file that is missing or locked proves nothing, and the lease is waited out.
type presence struct {
	identity string
	lock     *flock.Flock
}

func newPresence() *presence {
	host, _ := os.Hostname() // only for people to read
	identity := host + "_" + strings.ToLower(rand.Text()[:16])
	return &presence{identity: identity, lock: flock.New(presenceFile(identity))}
}

// presenceFile returns "" for an identity that kedge did not make.
func presenceFile(identity string) string {
	token := regexp.MustCompile(`_[a-z2-7]{16}$`).FindString(identity)
	if token == "" {
		return ""
	}
	return filepath.Join(os.TempDir(), "kedge-lease"+token)
}

// enter must come before the identity is published.
func (p *presence) enter() {
	if locked, _ := p.lock.TryLock(); !locked {
		_ = os.Remove(p.lock.Path()) // unlocked, it would declare this process dead
	}
}

// abandon leaves the proof that this holder has stopped.
func (p *presence) abandon() { _ = p.lock.Unlock() }

func (p *presence) leave() {
	_ = os.Remove(p.lock.Path())
	p.abandon()
}

func isDead(identity string) bool {
	probe := flock.New(presenceFile(identity), flock.SetFlag(os.O_RDONLY))
	free, _ := probe.TryRLock()
	_ = probe.Unlock()
	return free
}

// bury removes the file of a holder whose lease has been taken.
func bury(identity string) {
	if isDead(identity) {
		_ = os.Remove(presenceFile(identity))
	}
}
