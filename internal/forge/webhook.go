package forge

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"golang.org/x/time/rate"
)

const (
	// maxWebhookBytes is the most that GitHub sends. A body is hashed as it arrives and never kept.
	maxWebhookBytes = 25 << 20
	webhookTimeout  = 10 * time.Second
	// Signed and unsigned requests have a limit each, so that strangers can't use up the forge's.
	webhookRate  = 10
	webhookBurst = 30
	// maxWebhookReads bounds the bodies that are read at one time, before their sender is known.
	maxWebhookReads = 32
)

// PushHandler serves the push webhooks of GitHub, GitLab, Gitea and Forgejo.
// It calls pushed, which must not block, for each push that proves knowledge of
// the secret. The payload isn't used: a push is only a reason to fetch now.
func PushHandler(secret func() ([]byte, error), pushed func()) http.Handler {
	return &pushHandler{
		secret: secret, pushed: pushed,
		signed:   rate.NewLimiter(webhookRate, webhookBurst),
		unsigned: rate.NewLimiter(webhookRate, webhookBurst),
		reading:  make(chan struct{}, maxWebhookReads),
	}
}

type pushHandler struct {
	secret           func() ([]byte, error)
	pushed           func()
	signed, unsigned *rate.Limiter
	reading          chan struct{}
}

func (h *pushHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Without deadlines, as under a test's recorder, the server's own timeouts apply.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(webhookTimeout))
	r.Body = http.MaxBytesReader(w, r.Body, maxWebhookBytes)
	status, text := h.answer(r)
	switch status {
	case http.StatusMethodNotAllowed:
		w.Header().Set("Allow", http.MethodPost)
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "1")
	}
	http.Error(w, text, status)
}

func (h *pushHandler) answer(r *http.Request) (status int, text string) {
	const tooMany, tooLarge = "too many requests", "the body is larger than 25 MiB"
	switch {
	case r.Method != http.MethodPost:
		return http.StatusMethodNotAllowed, "webhooks are sent with POST"
	case r.ContentLength > maxWebhookBytes:
		return http.StatusRequestEntityTooLarge, tooLarge
	}
	select {
	case h.reading <- struct{}{}:
		defer func() { <-h.reading }()
	default:
		return http.StatusTooManyRequests, tooMany
	}
	secret, err := h.secret()
	if secret = bytes.TrimSpace(secret); err != nil || len(secret) == 0 {
		return http.StatusServiceUnavailable, "the agent's webhook secret is empty or can't be read"
	}
	genuine, err := verify(r, secret)
	limiter := h.unsigned
	if genuine {
		limiter = h.signed
	}
	_, oversized := errors.AsType[*http.MaxBytesError](err)
	switch {
	case !limiter.Allow():
		return http.StatusTooManyRequests, tooMany
	case oversized:
		return http.StatusRequestEntityTooLarge, tooLarge
	case err != nil:
		return http.StatusBadRequest, "the body can't be read"
	case !genuine:
		return http.StatusUnauthorized, "the signature is missing or wrong"
	case !isPush(r.Header):
		return http.StatusOK, "not a push; ignored"
	}
	h.pushed()
	return http.StatusAccepted, "fetching"
}

func isPush(header http.Header) bool {
	event := cmp.Or(header.Get("X-Forgejo-Event"), header.Get("X-Gitea-Event"), header.Get("X-GitHub-Event"), header.Get("X-Gitlab-Event"))
	return event == "push" || event == "Push Hook"
}

// verify reads the body and reports whether its sender knows the secret.
func verify(r *http.Request, secret []byte) (bool, error) {
	signature := cmp.Or(r.Header.Get("X-Hub-Signature-256"), r.Header.Get("X-Forgejo-Signature"), r.Header.Get("X-Gitea-Signature"))
	signingKey, isSigningToken := bytes.CutPrefix(secret, []byte("whsec_"))
	switch {
	case signature != "":
		sum, err := digest(secret, r.Body)
		return err == nil && equal(strings.TrimPrefix(signature, "sha256="), hex.EncodeToString(sum)), err
	case isSigningToken && r.Header.Get("Webhook-Signature") != "":
		return verifySigningToken(r, string(signingKey))
	case equal(r.Header.Get("X-Gitlab-Token"), string(secret)):
		_, err := io.Copy(io.Discard, r.Body)
		return err == nil, err
	default:
		return false, nil
	}
}

// verifySigningToken checks GitLab's signature, which follows the Standard Webhooks specification.
func verifySigningToken(r *http.Request, encodedKey string) (bool, error) {
	key, err := base64.StdEncoding.DecodeString(encodedKey)
	if err != nil || len(key) == 0 {
		return false, nil //nolint:nilerr // no signature fits a key that isn't one
	}
	prefix := r.Header.Get("Webhook-Id") + "." + r.Header.Get("Webhook-Timestamp") + "."
	sum, err := digest(key, io.MultiReader(strings.NewReader(prefix), r.Body))
	if err != nil {
		return false, err
	}
	for signature := range strings.FieldsSeq(r.Header.Get("Webhook-Signature")) {
		if equal(signature, "v1,"+base64.StdEncoding.EncodeToString(sum)) {
			return true, nil
		}
	}
	return false, nil
}

func digest(key []byte, message io.Reader) ([]byte, error) {
	mac := hmac.New(sha256.New, key)
	_, err := io.Copy(mac, message)
	return mac.Sum(nil), err
}

func equal(a, b string) bool { return hmac.Equal([]byte(a), []byte(b)) }
