package metrics_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"kedge/internal/drift"
	"kedge/internal/metrics"
	"kedge/internal/sync"
)

func scrape(m *metrics.Metrics) string {
	response := httptest.NewRecorder()
	m.Handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return response.Body.String()
}

func leading() (*metrics.Metrics, *metrics.Environment) {
	m := metrics.New()
	m.Dropped("webhook")
	m.Environment("staging")
	prod := m.Environment("prod")
	prod.Lead(func() metrics.Reading {
		return metrics.Reading{
			Releases: []sync.Status{{Release: "web", State: sync.Deployed, Healthy: true}, {Release: "db", State: sync.Failed}},
			Findings: []drift.Finding{{Action: drift.Conflict}, {Action: drift.Left}},
			Problems: map[string]bool{"fetch": false},
		}
	})
	return m, prod
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestAlertsUseOnlySeriesThatExist(t *testing.T) {
	m, _ := leading()
	text := scrape(m)
	selectors := regexp.MustCompile(`(kedge_\w+)(?:\{(\w+)!?=("\w+")\})?`).FindAllStringSubmatch(read(t, "../../manifests/alerts.yaml"), -1)
	if len(selectors) == 0 {
		t.Fatal("the rules name no metric")
	}
	for _, s := range selectors {
		series := `(?m)^` + s[1] + `[{ ]`
		if s[2] != "" {
			series += `.*` + s[2] + `=` + s[3]
		}
		if !regexp.MustCompile(series).MatchString(text) {
			t.Errorf("no series matches %s", s[0])
		}
	}
}

func TestTheManualListsEveryMetric(t *testing.T) {
	m, _ := leading()
	manual := read(t, "../../docs/operations.md")
	for _, match := range regexp.MustCompile(`# TYPE (kedge_\w+)`).FindAllStringSubmatch(scrape(m), -1) {
		if !strings.Contains(manual, "`"+match[1]+"`") {
			t.Errorf("%s is missing", match[1])
		}
	}
}

func TestOnlyTheLeaderSpeaksOfReleases(t *testing.T) {
	m, prod := leading()
	for _, want := range []string{
		`kedge_leader{environment="prod"} 1`, `kedge_leader{environment="staging"} 0`, `kedge_drift_conflicts{environment="prod"} 1`,
		`kedge_drift_open{environment="prod"} 2`, `kedge_release_state{environment="prod",release="db",state="failed"} 1`,
	} {
		if !strings.Contains(scrape(m), want) {
			t.Errorf("%s is missing", want)
		}
	}
	if prod.StandBy(); strings.Contains(scrape(m), "kedge_release_state") {
		t.Error("a standby still has the releases' states")
	}
}
