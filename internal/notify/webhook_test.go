package notify_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kedge/internal/notify"
)

// deliver sends changes to a server that answers with codes in turn and then 200.
// It returns the bodies that came, and the failures.
func deliver(t *testing.T, slack bool, changes []notify.Change, codes ...int) (bodies, failures []string) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if bodies = append(bodies, string(body)); len(bodies) <= len(codes) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(codes[len(bodies)-1])
		}
	}))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "url")
	if err := os.WriteFile(file, []byte(server.URL+"/token-123\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	hook := notify.NewWebhook(notify.Receiver{Address: file, Slack: slack}, func(err error, dropped bool) {
		if strings.Contains(err.Error(), "token-123") {
			t.Errorf("the address shows in %q", err)
		}
		failures = append(failures, fmt.Sprint("dropped=", dropped))
	})
	hook.Changes(changes)
	hook.Close(t.Context())
	return bodies, failures
}

func TestWhatMayPassIsRetriedInOrder(t *testing.T) {
	changes := []notify.Change{{Release: "a"}, {Release: "b"}, {Release: "c"}}
	bodies, failures := deliver(t, false, changes, http.StatusBadGateway, http.StatusOK, http.StatusFound, http.StatusNotFound)
	order := ""
	for _, body := range bodies {
		var change notify.Change
		if err := json.Unmarshal([]byte(body), &change); err != nil || change.Format != 1 {
			t.Fatalf("%s: %v", body, err)
		}
		order += change.Release
	}
	if got := fmt.Sprint(order, failures); got != "aabc[dropped=false dropped=true dropped=true]" {
		t.Errorf("got %s", got)
	}
}

func TestSlackGetsOnePlainMessageWithFailuresFirst(t *testing.T) {
	var changes []notify.Change
	for i := range 99 {
		changes = append(changes, notify.Change{Environment: "prod", Release: fmt.Sprint("app", i), State: "deployed"})
	}
	changes = append(changes, notify.Change{Environment: "prod", Release: "web", State: "failed", Message: "<!channel> & co", Warning: true})
	bodies, _ := deliver(t, true, changes)
	message := struct {
		Text   string
		Mrkdwn bool
	}{Mrkdwn: true}
	if err := json.Unmarshal([]byte(strings.Join(bodies, "")), &message); err != nil {
		t.Fatal(err)
	}
	if message.Mrkdwn || !strings.HasPrefix(message.Text, "prod/web failed: &lt;!channel&gt; &amp; co\n") || !strings.HasSuffix(message.Text, "and 80 more") {
		t.Errorf("got %+v", message)
	}
}

func TestAFaultyAddressIsNotQuoted(t *testing.T) {
	for _, address := range []string{"ftp://example.com/token-123", "hooks.example.com/token-123", "https://exa mple/token-123"} {
		if err := (notify.Receiver{Address: address}).Check(); err == nil || strings.Contains(err.Error(), "token-123") {
			t.Errorf("%s: %v", address, err)
		}
	}
}
