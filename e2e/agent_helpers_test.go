package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

// configured is a release whose ConfigMap has the key v.
func configured(name string, v any, settings ...string) files {
	return release(name, fmt.Sprintf("config: {v: %q}\n", fmt.Sprint(v)), settings...)
}

// environmentFile is prod's environment.yaml with further lines.
func environmentFile(lines ...string) files {
	return files{"environments/prod/environment.yaml": "id: $NS\nnamespace: $NS\n" + strings.Join(lines, "\n") + "\n"}
}

// pushWithMessage is push for a commit whose message matters.
func (s *scenario) pushWithMessage(message string, sets ...files) string {
	s.Helper()
	s.write(sets...)
	commit := s.repo.Push(message, nil)
	for _, a := range s.agents {
		a.hup()
	}
	return commit
}

// restart starts an agent that has ended again, as the same user on the same host.
func (s *scenario) restart(a *agent, args ...string) *agent {
	s.Helper()
	return s.spawnAgent(a.user, s.command(a.user, binary, append([]string{"run", "--repo", s.repo.URL}, args...)...))
}

// awaitRecorded waits until the status record has a release in a state.
func (s *scenario) awaitRecorded(folder, state string) {
	s.Helper()
	want := fmt.Sprintf(`"release":%q,"namespace":%q,"name":%q,"state":%q`, folder, s.ns, folder, state)
	s.awaitRecord("releases-0", want)
}

// awaitRecord waits until one of prod's records holds a text.
func (s *scenario) awaitRecord(part, text string) {
	s.Helper()
	read := func() string { return s.get("configmap/kedge-system/kedge-"+part+".$NS", `.data.record\.json`) }
	if !poll(func() bool { return strings.Contains(read(), s.expand(text)) }) {
		s.contains(read(), text)
	}
}

// awaitPage waits until an agent serves a page that holds a text.
func (s *scenario) awaitPage(url, text string) (page string) {
	s.Helper()
	poll(func() bool {
		if response, err := http.Get("http://" + url); err == nil {
			body, _ := io.ReadAll(response.Body)
			page, _ = string(body), response.Body.Close()
		}
		return strings.Contains(page, s.expand(text))
	})
	s.contains(page, text)
	return page
}

// inbox is a server that keeps the path and body of each request.
type inbox struct {
	URL string

	mu       sync.Mutex
	messages []string
}

func (s *scenario) newInbox() *inbox {
	box := &inbox{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		box.mu.Lock()
		defer box.mu.Unlock()
		box.messages = append(box.messages, r.URL.Path+" "+string(body))
		_, _ = io.WriteString(w, "{}")
	}))
	s.Cleanup(server.Close)
	box.URL = server.URL
	return box
}

// matching returns the messages that hold all of parts.
func (box *inbox) matching(parts ...string) []string {
	box.mu.Lock()
	defer box.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(box.messages), func(message string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(message, part) })
	})
}

func (s *scenario) awaitMessage(box *inbox, parts ...string) string {
	s.Helper()
	if !poll(func() bool { return len(box.matching(parts...)) > 0 }) {
		s.Fatalf("no message holds %q:\n%s", parts, strings.Join(box.matching(), "\n"))
	}
	return box.matching(parts...)[0]
}
