package revision

import (
	"fmt"
	"os"
	"reflect"
	"testing"
	"time"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"kedge/internal/environment"
	"kedge/internal/manifest"
)

var sample = Revision{
	Namespace: "shop", Name: "web", Number: 3, Status: Failed, Owner: "prod",
	Format: 1, Environment: "prod", Folder: "web", Commit: "9fceb02", InputDigest: "sha256:11", ChartName: "web", ChartVersion: "1.0.0", ChartDigest: "sha256:22",
	Settings: Settings{
		Timeout: time.Minute, Wait: true, Hooks: true, Adopt: true, History: 10, OnFailure: environment.Restore, DependsOn: []Key{{"shop", "db"}},
		Drift: environment.Drift{Mode: environment.DriftReport, Ignore: []environment.Ignore{{Kind: "Deployment", Paths: []string{"/spec/replicas"}}}},
	},
	Operation: Rollback, HooksDone: 2, Applied: true, Stage: "readiness", Cause: "not ready", Hint: "wait", Retry: RetryWhenReady,
	Restores: 1, Rejected: &Rejection{Commit: "1a2b3c4", InputDigest: "sha256:33", Stage: "hook", Cause: "it failed"},
}

var sampleLedger = Ledger{
	SecretPaths: [][]string{{"password"}}, SecretTexts: []string{"from a manifest"},
	Leftovers: []manifest.ID{{Kind: "ConfigMap", Namespace: "shop", Name: "old"}}, Reached: []manifest.ID{{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"}},
}

// The file is a revision as format 1 stores it. It must never change.
func TestFormat1Opens(t *testing.T) {
	stored, err := os.ReadFile("testdata/format1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var secret unstructured.Unstructured
	if err := yaml.Unmarshal(stored, &secret); err != nil {
		t.Fatal(err)
	}
	if got := FromSecret(&secret); !reflect.DeepEqual(got, sample) {
		t.Errorf("the metadata reads as\n%+v, want\n%+v", got, sample)
	}
	content, record, err := payloadOf(&secret).Decode()
	if err != nil || !reflect.DeepEqual(record, sample.Record) || !reflect.DeepEqual(content.Ledger, sampleLedger) {
		t.Fatalf("the payload reads as %+v, %+v, %v", content, record, err)
	}
	if got := fmt.Sprint(content.Secrets()); got != "[swordfish from a manifest]" {
		t.Errorf("the secrets are %s", got)
	}
}

func TestHelmsCopyOfARevisionIsNotKedges(t *testing.T) {
	payload, err := Encode(sample, &Content{Metadata: &chartv2.Metadata{Name: "web"}})
	if err != nil {
		t.Fatal(err)
	}
	content, _, err := payload.Decode()
	if err != nil {
		t.Fatal(err)
	}
	// helm rollback keeps the chart's files under a new number.
	if payload, err = Encode(Revision{Key: sample.Key, Number: 5}, content); err != nil {
		t.Fatal(err)
	}
	if _, record, err := payload.Decode(); err != nil || record.Format != 0 {
		t.Errorf("the copy has the record %+v, error %v", record, err)
	}
}
