package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"kedge/internal/failure"
	"kedge/internal/report"
	"kedge/internal/tokenfile"
)

// Receiver is where changes or reports are posted.
type Receiver struct {
	// Address is a URL, or a file that holds one and is read for each message.
	Address string
	// Slack selects Slack's incoming-webhook format over kedge's own JSON.
	Slack bool
}

// Check reports a faulty address. No error quotes the URL, which is a credential.
func (r Receiver) Check() error {
	_, err := r.url()
	return err
}

func (r Receiver) url() (*url.URL, error) {
	text := r.Address
	if !strings.Contains(text, "://") {
		content, err := tokenfile.Read(text)
		if err != nil {
			return nil, fmt.Errorf("the address is neither a URL nor a file that can be read: %w", errors.Unwrap(err))
		}
		text = content
	}
	parsed, err := url.Parse(strings.TrimSpace(text))
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("the address is not an http or https URL")
	}
	return parsed, nil
}

// Webhook posts to one receiver through a queue of its own.
type Webhook struct {
	*Queue
	receiver Receiver
}

// NewWebhook calls failed as NewQueue does.
func NewWebhook(receiver Receiver, failed func(err error, dropped bool)) *Webhook {
	return &Webhook{Queue: NewQueue(failed), receiver: receiver}
}

// Changes sends changes that came together: a request for each, or one message to Slack.
func (w *Webhook) Changes(changes []Change) {
	if w.receiver.Slack {
		w.send(slackChanges(changes))
		return
	}
	for _, change := range changes {
		change.Format, change.Type = 1, "change"
		w.send(change)
	}
}

// Report sends a drift report.
func (w *Webhook) Report(r *report.Report) {
	if w.receiver.Slack {
		w.send(slackReport(r))
	} else {
		w.send(r)
	}
}

func (w *Webhook) send(payload any) {
	body, err := json.Marshal(payload)
	if err != nil {
		w.failed(err, true)
		return
	}
	w.Add(func(ctx context.Context) error { return w.post(ctx, body) })
}

func (w *Webhook) post(ctx context.Context, body []byte) error {
	address, err := w.receiver.url()
	if err != nil {
		return failure.New("", "%w", err).Retry()
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), bytes.NewReader(body))
	if err != nil {
		return errors.New("the address is not a valid URL")
	}
	request.Header.Set("Content-Type", "application/json")
	// A redirect would turn the POST into a GET, or hand the message to another host.
	client := http.Client{Timeout: 15 * time.Second, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return failure.New("", "posting to %s: %w", address.Host, errors.Unwrap(err)).Retry()
	}
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // lets the connection be used again
	_ = response.Body.Close()
	code := response.StatusCode
	if code < 300 {
		return nil
	}
	refusal := failure.New("", "%s answered %d %s", address.Host, code, http.StatusText(code))
	refusal.Temporary = code >= 500 || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout
	return refusal
}
