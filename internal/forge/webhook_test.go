package forge_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"kedge/internal/forge"
)

const payload = `{"ref":"refs/heads/main"}`

func sign(key, message string) []byte {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(message))
	return mac.Sum(nil)
}

// deliver sends one webhook with the headers, given as names and values in turn.
func deliver(handler http.Handler, body io.Reader, headers ...string) int {
	request := httptest.NewRequest(http.MethodPost, "/", body)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	recorder := httptest.NewRecorder()
	handler.ServeHTTP(recorder, request)
	return recorder.Code
}

func handlerFor(secret string, pushes *int) http.Handler {
	return forge.PushHandler(func() ([]byte, error) { return []byte(secret), nil }, func() { *pushes++ })
}

func TestOnlyASignedPushFetches(t *testing.T) {
	good := hex.EncodeToString(sign("s3cret", payload))
	signingToken := "whsec_" + base64.StdEncoding.EncodeToString([]byte("key"))
	standard := "v1," + base64.StdEncoding.EncodeToString(sign("key", "7.1700000000."+payload))
	for name, row := range map[string]struct {
		secret  string
		headers []string
		want    int
	}{
		"GitHub":               {"s3cret\n", []string{"X-GitHub-Event", "push", "X-Hub-Signature-256", "sha256=" + good}, 202},
		"Gitea":                {"s3cret", []string{"X-Gitea-Event", "push", "X-Gitea-Signature", good}, 202},
		"Forgejo":              {"s3cret", []string{"X-Forgejo-Event", "push", "X-Forgejo-Signature", good}, 202},
		"GitLab token":         {"s3cret", []string{"X-Gitlab-Event", "Push Hook", "X-Gitlab-Token", "s3cret"}, 202},
		"GitLab signing token": {signingToken, []string{"X-Gitlab-Event", "Push Hook", "Webhook-Id", "7", "Webhook-Timestamp", "1700000000", "Webhook-Signature", "v1,old " + standard}, 202},
		"GitLab, another id":   {signingToken, []string{"X-Gitlab-Event", "Push Hook", "Webhook-Id", "8", "Webhook-Timestamp", "1700000000", "Webhook-Signature", standard}, 401},
		"ping":                 {"s3cret", []string{"X-GitHub-Event", "ping", "X-Hub-Signature-256", "sha256=" + good}, 200},
		"unsigned":             {"s3cret", []string{"X-GitHub-Event", "push"}, 401},
		"another secret":       {"other", []string{"X-Gitea-Event", "push", "X-Gitea-Signature", good}, 401},
		"wrong token":          {"s3cret", []string{"X-Gitlab-Event", "Push Hook", "X-Gitlab-Token", "s3"}, 401},
		"empty secret":         {"\n", []string{"X-Gitlab-Event", "Push Hook"}, 503},
	} {
		pushes := 0
		got := deliver(handlerFor(row.secret, &pushes), strings.NewReader(payload), row.headers...)
		if got != row.want || (pushes == 1) != (row.want == http.StatusAccepted) {
			t.Errorf("%s: status %d and %d fetches, want status %d", name, got, pushes, row.want)
		}
	}
}

func TestTheBodyIsBoundedThoughItsLengthIsNotGiven(t *testing.T) {
	pushes := 0
	body := io.MultiReader(strings.NewReader(strings.Repeat("x", 26<<20)))
	got := deliver(handlerFor("s3cret", &pushes), body, "X-Gitlab-Event", "Push Hook", "X-Gitlab-Token", "s3cret")
	if got != http.StatusRequestEntityTooLarge || pushes != 0 {
		t.Errorf("status %d and %d fetches", got, pushes)
	}
}

func TestUnsignedRequestsDoNotUseUpTheRateOfSignedOnes(t *testing.T) {
	pushes := 0
	handler := handlerFor("s3cret", &pushes)
	for _, token := range []string{"wrong", "s3cret"} {
		sent := 0
		for deliver(handler, nil, "X-Gitlab-Event", "Push Hook", "X-Gitlab-Token", token) != http.StatusTooManyRequests {
			if sent++; sent > 1000 {
				t.Fatalf("token %s: no limit", token)
			}
		}
	}
	if pushes < 30 {
		t.Errorf("only %d signed pushes passed", pushes)
	}
}
