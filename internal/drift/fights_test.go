package drift

import (
	"fmt"
	"testing"
	"time"

	"kedge/internal/manifest"
)

func TestRepairsOfARemovalRestEverLongerAndAlwaysResume(t *testing.T) {
	key, now := fightKey{manifest.ID{Kind: "ConfigMap", Name: "web"}, "data.a"}, time.Unix(0, 0)
	var all fights
	fightOnce := func() time.Duration {
		for len(all.contested(key.object)) == 0 {
			all.repaired(key, false, now)
		}
		_, next := all.expire(now)
		pause := next.Sub(now)
		now = next
		if resumed, _ := all.expire(now); len(resumed) != 1 || len(all.contested(key.object)) > 0 {
			t.Fatalf("the repairs don't resume after %s", pause)
		}
		return pause
	}
	var pauses []time.Duration
	for range 9 {
		pauses = append(pauses, fightOnce())
	}
	now = now.Add(unnamedWindow) // a quiet minute ends the fight
	all.expire(now)
	if got := fmt.Sprint(append(pauses, fightOnce())); got != "[2s 4s 8s 16s 32s 1m4s 2m8s 4m16s 5m0s 2s]" {
		t.Errorf("the pauses are %s", got)
	}
}
