package trailer

import (
	"testing"

	"kedge/internal/gitsource"
)

func TestWhatCoversProdWeb(t *testing.T) {
	for body, want := range map[string]bool{
		"Kedge-Rollback: prod/web":                          true,
		"Kedge-Rollback: prod/web/":                         true,
		"Kedge-Rollback: prod":                              true,
		"Kedge-Rollback: dev/web,prod/db prod/web":          true,
		"Kedge-Rollback: prod/db\nKedge-Rollback: prod/web": true,
		"Kedge-Rollback: prod/web2, production, dev/web":    false,
		"Kedge-Rollback:":                                   false,
		"Kedge-Confirm-Delete: prod/web":                    false,
	} {
		if got := Read(gitsource.Commit{Message: "Subject\n\n" + body}, Rollback, "prod").Cover("web"); got != want {
			t.Errorf("%q: got %t", body, got)
		}
	}
}
