package forge_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"kedge/internal/failure"
	"kedge/internal/forge"
)

// These tests hold the requests to what GitHub and GitLab document. A real Gitea is in the e2e package.

type answer struct {
	status int
	body   string
	next   string // the Link header's next page
}

// serve answers by method and URI, and returns a client and the last body sent to each.
func serve(t *testing.T, repo string, answers map[string]answer) (*forge.Client, map[string]string) {
	t.Helper()
	bodies := map[string]string{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		key := r.Method + " " + r.RequestURI
		a, known := answers[key]
		if !known {
			t.Log("not found:", key)
			http.NotFound(w, r)
			return
		}
		if signed, probe := r.Header.Get("Authorization") == "Bearer t0ken", a.status == http.StatusUnauthorized; signed == probe {
			t.Errorf("%s: has token: %v", key, signed)
		}
		body, _ := io.ReadAll(r.Body)
		bodies[key] = strings.TrimSpace(string(body))
		w.Header().Set("Content-Type", "application/json")
		if a.next != "" {
			w.Header().Set("Link", `<http://`+r.Host+r.URL.Path+`?page=`+a.next+`>; rel="next"`)
		}
		w.WriteHeader(a.status)
		_, _ = io.WriteString(w, a.body)
	}))
	t.Cleanup(server.Close)
	client, err := forge.New(forge.Options{Repository: server.URL + repo, Credential: token})
	if err != nil {
		t.Fatal(err)
	}
	return client, bodies
}

func token(context.Context, forge.Kind, *url.URL) (forge.Credential, error) {
	return forge.Credential{Secret: "t0ken"}, nil
}

var proposal = forge.Proposal{Topic: "kedge/x", Branch: "kedge/x/1", Base: "main", Title: "Title", Body: "Body"}

func roundTrip(t *testing.T, client *forge.Client, description string) {
	t.Helper()
	if found, err := client.FindOpen(t.Context(), "kedge/x", "main"); err != nil || found == nil || found.Number != 4 || found.Branch != "kedge/x/0" {
		t.Errorf("found %+v, %v; want number 4, which is not a fork's", found, err)
	}
	if created, err := client.Create(t.Context(), proposal); err != nil || created.URL != "link" {
		t.Errorf("created %+v, %v", created, err)
	}
	status := forge.Status{State: forge.Pending, Name: "kedge/prod", Description: description}
	if err := errors.Join(client.Update(t.Context(), 4, proposal), client.SetStatus(t.Context(), "abc", status)); err != nil {
		t.Error(err)
	}
}

func wantBodies(t *testing.T, got, want map[string]string) {
	t.Helper()
	for key, part := range want {
		if !strings.Contains(got[key], part) {
			t.Errorf("%s: got %s, want %s in it", key, got[key], part)
		}
	}
}

func TestGitHubEnterprise(t *testing.T) {
	const repo = "/api/v3/repos/shop/deploy"
	client, bodies := serve(t, "/shop/deploy.git", map[string]answer{
		"GET /api/v3/meta":                           {status: 401},
		"GET " + repo + "/pulls?page=1&per_page=100": {200, `[{"number":9,"state":"open","head":{"ref":"kedge/x/0","repo":{"id":2}},"base":{"ref":"main","repo":{"id":1}}}]`, "2"},
		"GET " + repo + "/pulls?page=2&per_page=100": {200, `[{"number":4,"state":"open","head":{"ref":"kedge/x/0","repo":{"id":1}},"base":{"ref":"main","repo":{"id":1}}}]`, ""},
		"POST " + repo + "/pulls":                    {201, `{"number":5,"html_url":"link"}`, ""},
		"PATCH " + repo + "/pulls/4":                 {200, `{}`, ""},
		"POST " + repo + "/statuses/abc":             {201, `{}`, ""},
	})
	roundTrip(t, client, "a\n🚀b"+strings.Repeat("é", 200))
	wantBodies(t, bodies, map[string]string{
		"POST " + repo + "/pulls":        `"head":"kedge/x/1","base":"main"`,
		"PATCH " + repo + "/pulls/4":     `\nBody"`,
		"POST " + repo + "/statuses/abc": `"description":"a b` + strings.Repeat("é", 136) + `…"`,
	})
}

func TestGitLabWithSubgroups(t *testing.T) {
	const project = "/api/v4/projects/shop%2Fops%2Fdeploy"
	const request = `"state":"opened","web_url":"link","source_branch":"kedge/x/0","target_branch":"main","target_project_id":1,"source_project_id":`
	client, bodies := serve(t, "/shop/ops/deploy.git", map[string]answer{
		"GET /api/v4/version":    {status: 401},
		"GET " + project:         {200, `{"id":1}`, ""},
		"GET /api/v4/projects/1": {200, `{"id":1}`, ""},
		"GET " + project + "/merge_requests?state=opened&page=1&per_page=100": {200, `[{"iid":9,` + request + `2},{"iid":4,` + request + `1}]`, ""},
		"POST " + project + "/merge_requests":                                 {201, `{"iid":5,` + request + `1}`, ""},
		"PUT " + project + "/merge_requests/4":                                {200, `{"iid":4,` + request + `1}`, ""},
		"POST /api/v4/projects/1/statuses/abc?description=d&name=kedge%2Fprod&state=pending&target_url=": {
			400, `{"message":"Cannot transition status via :enqueue from :pending"}`, "",
		},
	})
	roundTrip(t, client, "d")
	wantBodies(t, bodies, map[string]string{
		"POST " + project + "/merge_requests":  `"source_branch":"kedge/x/1","target_branch":"main"`,
		"PUT " + project + "/merge_requests/4": `\nBody"`,
	})
}

func TestARefusalGivesTheForgesReason(t *testing.T) {
	client, _ := serve(t, "/mounted/shop/deploy", map[string]answer{
		"GET /mounted/api/v1/version":                         {status: 401},
		"POST /mounted/api/v1/repos/shop/deploy/pulls":        {403, `{"message":"t0ken lacks write:repository"}`, ""},
		"POST /mounted/api/v1/repos/shop/deploy/statuses/abc": {status: 502},
	})
	_, err := client.Create(t.Context(), proposal)
	if text := failure.Describe("", err); !strings.Contains(text, "lacks write:repository") || strings.Contains(text, "t0ken") || failure.IsTemporary(err) {
		t.Error(text)
	}
	if err := client.SetStatus(t.Context(), "abc", forge.Status{State: forge.Success}); !failure.IsTemporary(err) {
		t.Errorf("a 502 is worth a retry: %v", err)
	}
}

// recorder notes a request and sends nothing.
type recorder struct{ url string }

func (r *recorder) RoundTrip(request *http.Request) (*http.Response, error) {
	r.url = request.URL.String()
	return nil, io.EOF
}

func TestTheAPIFollowsFromTheGitURL(t *testing.T) {
	for want, options := range map[string]forge.Options{
		"https://api.github.com/repos/shop/deploy/pulls":             {Repository: "git@github.com:shop/deploy.git"},
		"https://git.example.com/api/v3/repos/shop/deploy/pulls":     {Repository: "ssh://git@git.example.com:2222/shop/deploy", Kind: forge.GitHub},
		"http://example.com:3000/git/api/v1/repos/shop/deploy/pulls": {Repository: "git@ssh.example.com:shop/deploy.git", Kind: forge.Gitea, URL: "http://example.com:3000/git/"},
	} {
		sent := &recorder{}
		options.Credential, options.Transport = token, sent
		client, err := forge.New(options)
		if err != nil {
			t.Fatal(err)
		}
		if _, _ = client.Create(t.Context(), proposal); sent.url != want {
			t.Errorf("got %s, want %s", sent.url, want)
		}
	}
}
