package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"kedge/internal/secrets"
)

// startUI runs kedge ui with no sops key, and returns its address.
func (s *scenario) startUI(args ...string) string {
	s.Helper()
	user := s.newUser("ui")
	cmd := user.Command(binary, append([]string{"ui"}, args...)...)
	cmd.Dir = s.repo.Dir
	process := s.spawnAgent(user, cmd)
	s.agents = s.agents[:len(s.agents)-1] // it needn't hear of pushes
	s.awaitLog(process, "http://127.0.0.1:")
	return regexp.MustCompile(`http://127\.0\.0\.1:\d+/`).FindString(process.Log())
}

// tab is a page in headless Chromium.
type tab struct {
	*scenario
	ctx context.Context
}

func (s *scenario) browse(address string) tab {
	s.Helper()
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		s.Skip("chromium is not on PATH")
	}
	ctx, closeBrowser := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(chromium), chromedp.WindowSize(1440, 900), chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-gpu", true), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	s.Cleanup(closeBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	s.Cleanup(closeTab)
	s.check(chromedp.Do(ctx, chromedp.Navigate(address)))
	return tab{s, ctx}
}

func (t tab) evaluate(expression string) string {
	t.Helper()
	result, err := chromedp.Run(t.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	t.check(err)
	return result
}

// shows waits until the visible text of an element has all of parts.
func (t tab) shows(selector string, parts ...string) {
	t.Helper()
	text := func() string { return t.evaluate(fmt.Sprintf("document.querySelector(%q)?.innerText", selector)) }
	for _, part := range parts {
		if !poll(func() bool { return strings.Contains(text(), t.expand(part)) }) {
			t.contains(text(), part)
		}
	}
}

func (t tab) do(step chromedp.Action[chromedp.Void]) {
	t.Helper()
	t.check(chromedp.Do(t.ctx, step))
}

func (s *scenario) request(method, address, host string) (status int, body string) {
	s.Helper()
	request, err := http.NewRequestWithContext(s.Context(), method, s.expand(address), nil)
	s.check(err)
	request.Host = host
	response, err := http.DefaultClient.Do(request)
	s.check(err)
	content, err := io.ReadAll(response.Body)
	s.check(err)
	s.check(response.Body.Close())
	return response.StatusCode, string(content)
}

func TestUIFollowsAReleaseWithoutShowingSecretsOrMarkup(t *testing.T) {
	const markup = `<img src=x onerror="document.title='owned'">`
	s := newScenario(t)
	recipient := s.withAgeKey()
	password := func(text string) files {
		values := map[string]any{"config": map[string]any{"dsn": "db:" + text}, "secret": map[string]any{"password": text}}
		encrypted, err := secrets.Encrypt(values, []string{recipient})
		s.check(err)
		return files{"environments/prod/web/secrets.yaml": string(encrypted)}
	}
	s.push(release("web", ""), password("first-hunter2"), files{
		"environments/prod/environment.yaml":    "{id: $NS, namespace: $NS, promoteFrom: staging}",
		"environments/prod/web/version.yaml":    "tag: v1",
		"environments/staging/environment.yaml": "id: $NS-staging",
		"environments/staging/web/release.yaml": "chart: {path: /charts/app}",
		"environments/staging/web/version.yaml": "tag: v2",
	})
	agent := s.startAgent("prod")
	address := s.startUI()
	page := s.browse(address)
	page.shows("#releases", "staging", "no record in this cluster", "agent running", "1 healthy", "v1", "← staging")
	page.do(chromedp.Click("#tab-promotions"))
	page.shows("#promotions", "v1 -> v2", "kedge promote staging prod web")
	page.do(chromedp.Click("#promotions a"))
	page.shows("#release", "prod/web", "1 revision", "Deployment web added")

	s.write(password("second-hunter2"), files{"environments/prod/web/version.yaml": "tag: v2", "environments/prod/web/values.yaml": "config: {note: " + markup + "}"})
	s.repo.Push("Promote "+markup, nil)
	agent.hup()
	page.shows("#promotions", "Nothing waits")
	page.shows("#history", "2 revisions", "Promote "+markup, "image: app:v2", "data.note: "+markup, "data.dsn: *** (changed)")

	s.awaitRevision("web", 2, "deployed")
	s.patch("configmap/web", "kubectl-edit", "data: {note: edited "+markup+"}")
	page.do(chromedp.Click("#tab-drift"))
	page.shows("#drift", "reverted", "ConfigMap $NS/web", "kubectl-edit", markup)
	s.equal("images and title", page.evaluate("document.images.length + document.title"), "1kedge")

	agent.stop()
	s.helm("upgrade", "web", "charts/app", "--reuse-values", "--set", "config.extra=by-hand", "--force-conflicts")
	for _, path := range []string{"overview?", "history?", "diff?revision=1", "diff?revision=2", "diff?revision=3"} {
		status, body := s.request(http.MethodGet, address+"api/"+path+"&namespace=$NS&name=web", "")
		s.equal("status of "+path, status, http.StatusOK)
		s.lacks(body, "hunter2")
	}
}

func TestUIIsReadOnlyAndForLoopbackAlone(t *testing.T) {
	s := newScenario(t)
	s.contains(s.kedgeExits(1, "ui", "--listen", "0.0.0.0:0"), "not a loopback address")
	address := s.startUI()
	for _, c := range []struct {
		method, path, host string
		want               int
	}{
		{http.MethodGet, "", "localhost:8080", http.StatusOK},
		{http.MethodGet, "api/overview", "[::1]", http.StatusOK},
		{http.MethodGet, "", "example.com", http.StatusForbidden},
		{http.MethodGet, "api/overview", "127.0.0.1.example.com:80", http.StatusForbidden},
		{http.MethodPost, "api/overview", "", http.StatusMethodNotAllowed},
		{http.MethodGet, "api/history?namespace=&name=web", "", http.StatusBadRequest},
		{http.MethodGet, "api/diff?namespace=$NS&name=web&revision=7", "", http.StatusBadRequest},
	} {
		status, _ := s.request(c.method, address+c.path, c.host)
		s.equal(fmt.Sprint(c), status, c.want)
	}
}

func TestUIFiltersAThousandReleases(t *testing.T) {
	s := newScenario(t)
	all := files{"environments/prod/broken/release.yaml": "chrat: {}"}
	for i := range 999 {
		all[fmt.Sprintf("environments/prod/app-%03d/release.yaml", i)] = "chart: {path: /charts/app}"
	}
	s.write(all)
	page := s.browse(s.startUI())
	rows := func() string { return page.evaluate("document.querySelectorAll('tbody tr').length") }
	page.shows("#tab-releases", "1,000")
	s.equal("rows", rows(), 1000)
	page.do(chromedp.Click("#attention"))
	page.shows("tbody", "broken", "invalid", `unknown key "chrat"`)
	s.equal("rows that need attention", rows(), 1)
	page.do(chromedp.Click("#attention"))
	page.do(chromedp.SendKeys("#filter", "app-99"))
	s.equal("rows that match", rows(), 9)
}
