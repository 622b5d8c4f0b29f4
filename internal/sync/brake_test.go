package sync

import (
	"fmt"
	"strings"
	"testing"

	"kedge/internal/revision"
)

func TestBrake(t *testing.T) {
	removals := func(count, confirmed int) (all []removal) {
		for i := range count {
			all = append(all, removal{folder: fmt.Sprint("r", i), confirmed: i < confirmed})
		}
		return all
	}
	renamed := removal{folder: "web", key: revision.Key{Namespace: "a", Name: "web"}, successor: revision.Key{Namespace: "b", Name: "web"}}
	confirmedRename := renamed
	confirmedRename.confirmed = true
	for name, row := range map[string]struct {
		removals     []removal
		unidentified []string
		want         string
	}{
		"three":                       {removals(3, 0), nil, "<nil>"},
		"four":                        {removals(4, 0), nil, "uninstall 4 releases, so nothing was deleted: prod/r0, prod/r1, prod/r2, prod/r3"},
		"four, all confirmed":         {removals(4, 4), nil, "<nil>"},
		"four, three confirmed":       {removals(4, 3), nil, "deleted: prod/r3"},
		"a new namespace":             {[]removal{renamed}, nil, "prod/web (a/web by b/web)"},
		"a new namespace, confirmed":  {[]removal{confirmedRename}, nil, "<nil>"},
		"one, beside a broken folder": {removals(1, 1), []string{"moved"}, "prod/moved can't be read"},
		"a broken folder alone":       {nil, []string{"new"}, "<nil>"},
	} {
		if got := fmt.Sprint(brake("prod", row.removals, row.unidentified)); !strings.Contains(got, row.want) {
			t.Errorf("%s: got %q, want %q in it", name, got, row.want)
		}
	}
}
