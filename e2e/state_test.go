package e2e

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"kedge/internal/drift"
	"kedge/internal/report"
	"kedge/internal/state"
	"kedge/internal/sync"
)

// store opens records that live in the scenario's own namespace.
func (s *scenario) store(config *rest.Config) *state.Store {
	store, err := state.NewStore(config, s.ns, "prod")
	s.check(err)
	return store
}

func TestStatusRecordHoldsThousandsOfFailuresAndRewritesOnlyWhatChanged(t *testing.T) {
	s := newScenario(t)
	status := func(i int) sync.Status {
		failed := sync.Status{Release: fmt.Sprintf("app%04d", i), Name: fmt.Sprint(i), State: sync.Failed, Message: "no such image"}
		if i < 200 { // one page as full as a page can be
			failed.Message, failed.Hint, failed.Kept = strings.Repeat("\"\x01é", 5000), strings.Repeat("h", 5000), slices.Repeat([]string{"Secret a/b"}, 900)
		}
		return failed
	}
	fill := func() *state.Ledger {
		ledger, err := s.store(s.user.Config).Ledger(t.Context())
		s.check(err)
		for i := range 5000 {
			ledger.Set(status(i), "failed")
		}
		s.check(ledger.Flush(t.Context()))
		return ledger
	}
	fill()
	record, err := s.store(s.user.Config).Status(t.Context())
	s.check(err)
	s.equal("the number of releases", len(record.Releases), 5000)
	s.equal("the last message", record.Releases[4999].Message, "no such image")

	before := len(s.writes(s.user))
	ledger := fill()
	s.equal("the writes of a restart", s.writes(s.user)[before:], "[]")
	s.equal("a failure being news again", ledger.Set(status(4000), "failed"), false)
	s.equal("a recovery being news", ledger.Set(sync.Status{Release: "app4000", Name: "4000", State: sync.Deployed}, "deployed"), true)
	s.check(ledger.Flush(t.Context()))
	s.eventually("one change is one write", func() bool { return len(s.writes(s.user)) == before+1 })
}

func TestDriftRecordAndReportAreBounded(t *testing.T) {
	s := newScenario(t)
	store, record := s.store(s.user.Config), state.DriftRecord{}
	huge := strings.Repeat("\x01", 2000)
	for i := range 2000 {
		f := drift.Finding{Release: fmt.Sprint(i), Field: huge, Stored: huge, Live: huge, Detail: huge}
		record.AddRepair(f)
		record.Open = append(record.Open, f)
	}
	s.check(store.SaveDrift(t.Context(), record))
	s.check(store.SaveReport(t.Context(), *report.New(record.Open, record.Repairs, record.Unreported, nil)))

	last, err := store.LastReport(t.Context())
	s.check(err)
	s.equal("the totals", last.Totals, report.Totals{Open: 2000, Repaired: 2000})
	s.equal("the newest repair", last.Repaired[len(last.Repaired)-1].Release, 1999)
}

func TestRecordOfANewerFormatIsRefused(t *testing.T) {
	s := newScenario(t)
	ledger, err := s.store(s.user.Config).Ledger(t.Context())
	s.check(err)
	s.check(ledger.Flush(t.Context()))
	s.patch("configmap/kedge-status.prod", "test", `data: {format: "2"}`)
	s.contains(s.kedgeExits(1, "status", "--id", "prod", "--state-namespace", "$NS"), `has format "2"`, "upgrade kedge")
}

// severable is a connection that fails while it is cut.
type severable struct {
	net.Conn
	cut *atomic.Bool
}

func (c severable) Write(data []byte) (int, error) {
	if c.cut.Load() {
		return 0, errors.Join(errors.New("cut"), c.Close())
	}
	return c.Conn.Write(data)
}

func TestFenceHoldsWritesBackWhileTheLeaseHasRunOut(t *testing.T) {
	s := newScenario(t)
	var cut atomic.Bool
	var failures atomic.Int32
	unreliable := rest.CopyConfig(s.user.Config)
	unreliable.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return severable{conn, &cut}, err
	}
	candidate := state.Candidate{Role: state.RoleAgent, Duration: time.Second, Failed: func(error) { failures.Add(1) }}
	lease, err := s.store(unreliable).Acquire(t.Context(), candidate)
	s.check(err)
	defer lease.Release()

	// Only the renewals are cut off; the fenced client could reach the server all along.
	fenced := kubernetes.NewForConfigOrDie(lease.Fence(s.user.Config)).CoreV1().ConfigMaps(s.ns)
	createAfterExpiry := func(name string) <-chan error {
		cut.Store(true)
		failures.Store(0)
		s.eventually("the lease runs out", func() bool { return failures.Load() > 10 })
		result := make(chan error, 1)
		go func() {
			_, err := fenced.Create(t.Context(), &corev1.ConfigMap{Name: name}, metav1.CreateOptions{})
			result <- err
		}()
		return result
	}

	result := createAfterExpiry("after-an-outage")
	cut.Store(false)
	s.check(<-result)

	result = createAfterExpiry("after-a-takeover")
	successor, err := s.store(s.user.Config).Acquire(t.Context(), candidate)
	s.check(err)
	defer successor.Release()
	cut.Store(false)
	if err := <-result; err == nil {
		t.Error("a write went through after another had taken the lease")
	}
	s.equal("why the lease ended", context.Cause(lease.Context()), state.ErrLeaseLost)
	s.has("configmap/after-a-takeover", ".kind", absent)
}
