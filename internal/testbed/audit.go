package testbed

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
)

const (
	auditLog     = "audit.log"
	auditedGroup = "audited"
	auditPolicy  = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{level: Metadata, userGroups: [` + auditedGroup + `]}]
`
)

// Request is a request that the API server has answered, or a watch that it has begun.
type Request struct {
	Verb         string                                                  `json:"verb"`
	URI          string                                                  `json:"requestURI"`
	Object       struct{ Resource, Subresource, Namespace, Name string } `json:"objectRef"`
	Response     struct{ Code int }                                      `json:"responseStatus"`
	Impersonated struct{ Username string }                               `json:"impersonatedUser"`
}

func (r Request) String() string { return r.Verb + " " + r.URI }

// Writes reports whether the request asks for a change.
func (r Request) Writes() bool {
	return !slices.Contains([]string{"get", "list", "watch"}, r.Verb) && !strings.Contains(r.URI, "dryRun=")
}

// Requests returns in order what a user from NewUser has sent, apart from requests for leases.
func (u *User) Requests() ([]Request, error) {
	log, err := os.Open(u.auditLog)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	if _, err := log.Seek(u.auditStart, io.SeekStart); err != nil {
		return nil, err
	}
	var requests []Request
	lines, mark := bufio.NewReader(log), []byte(`"user":{"username":"`+u.Name+`"`)
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return requests, nil
		} else if err != nil {
			return nil, err
		}
		if !bytes.Contains(line, mark) {
			continue
		}
		var event struct {
			Request
			Stage string
		}
		if err := json.Unmarshal(line, &event); err != nil {
			return nil, err
		}
		// A long request is logged at its start and again at its end.
		isLong := event.Verb == "watch" || event.Object.Subresource == "log"
		if event.Object.Resource != "leases" && (event.Stage == "ResponseStarted") == isLong {
			requests = append(requests, event.Request)
		}
	}
}
