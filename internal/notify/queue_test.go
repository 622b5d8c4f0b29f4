package notify

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"kedge/internal/failure"
)

func TestAReceiverThatIsDownHoldsUpNobodyAndFillsNoMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dropped := 0
		q := NewQueue(func(_ error, gaveUp bool) {
			if gaveUp {
				dropped++
			}
		})
		began := time.Now()
		for range 2 * maxQueued {
			q.Add(func(context.Context) error { return failure.New("", "down").Retry() })
		}
		synctest.Wait()
		if time.Since(began) != 0 || len(q.waiting) > maxQueued {
			t.Errorf("adding took %v, and %d wait", time.Since(began), len(q.waiting))
		}
		q.Close(t.Context())
		if took := time.Since(began); dropped != 2*maxQueued || took < maxAge || took > maxAge+longestWait {
			t.Errorf("gave up on %d after %v", dropped, took)
		}
	})
}
