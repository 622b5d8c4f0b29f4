package ownership_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kedge/internal/manifest"
	"kedge/internal/ownership"
	"kedge/internal/revision"
)

// object parses a kind's fields. Each of managers reads as "name Operation {fieldsV1}".
func object(t *testing.T, kind, fields string, managers ...string) *unstructured.Unstructured {
	t.Helper()
	var entries []string
	for _, each := range managers {
		parts := strings.SplitN(each, " ", 3)
		entries = append(entries, fmt.Sprintf("{manager: %s, operation: %s, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: %s}", parts[0], parts[1], parts[2]))
	}
	if !strings.Contains(fields, "metadata: {") {
		fields += ", metadata: {}"
	}
	fields = strings.Replace(fields, "metadata: {", "metadata: {name: x, managedFields: ["+strings.Join(entries, ", ")+"], ", 1)
	parsed, err := manifest.Parse("{apiVersion: v1, kind: " + kind + ", " + fields + "}")
	if err != nil {
		t.Fatal(err)
	}
	if len(managers) == 0 {
		unmanaged := parsed[0].Unstructured()
		unmanaged.SetManagedFields(nil)
		return unmanaged
	}
	return parsed[0].Unstructured()
}

func TestWhoMayWriteAField(t *testing.T) {
	const (
		ownA, holdsA = `kedge Apply {"f:data": {"f:a": {}}}`, ` {"f:data": {"f:a": {}}}`
		holdsB       = ` {"f:data": {"f:b": {}}}`
		size         = ` {"f:spec": {"f:resources": {"f:requests": {"f:storage": {}}}}}`
		items        = `kedge Apply {"f:spec": {"f:items": {"k:{\"name\":\"a\"}": {".": {}, "f:name": {}}, "k:{\"name\":\"b\"}": {".": {}, "f:name": {}}}}}`
	)
	for name, row := range map[string]struct {
		kind, desired, live string
		managers            []string
		terms               ownership.Terms
		want                string
	}{
		"a person changed it":       {"ConfigMap", "data: {a: x}", "data: {a: z}", []string{"kubectl-edit Update" + holdsA}, ownership.Terms{}, "data.a revert"},
		"a person applied it":       {"ConfigMap", "data: {a: x}", "data: {a: z}", []string{"kubectl Apply" + holdsA}, ownership.Terms{}, "data.a revert"},
		"a person added it":         {"ConfigMap", "data: {a: x}", "data: {a: x, b: z}", []string{ownA, "helm3 Update" + holdsB}, ownership.Terms{}, "data.b revert"},
		"somebody removed it":       {"ConfigMap", "data: {a: x}", "data: {}", nil, ownership.Terms{}, "data.a revert"},
		"a controller added it":     {"ConfigMap", "data: {a: x}", "data: {a: x, b: z}", []string{ownA, "helm-controller Update" + holdsB}, ownership.Terms{}, ""},
		"a controller changed it":   {"ConfigMap", "data: {a: x}", "data: {a: z}", []string{"operator Update" + holdsA}, ownership.Terms{}, "data.a revert"},
		"and keeps doing so":        {"ConfigMap", "data: {a: x}", "data: {a: z}", []string{"operator Update" + holdsA}, ownership.Terms{Contested: []string{"data.a"}}, "data.a conflict"},
		"a person is never a fight": {"ConfigMap", "data: {a: x}", "data: {a: z}", []string{"k9s Update" + holdsA}, ownership.Terms{Contested: []string{"data.a"}}, "data.a revert"},
		"another applier differs":   {"ConfigMap", "data: {a: x}", "data: {a: z}", []string{"terraform Apply" + holdsA}, ownership.Terms{}, "data.a conflict"},
		"another applier agrees":    {"ConfigMap", "data: {a: x}", "data: {a: x}", []string{ownA, "terraform Apply" + holdsA}, ownership.Terms{}, ""},
		"ignored":                   {"ConfigMap", "data: {a: x}", "data: {a: z, b: z}", []string{"terraform Apply" + holdsA, "k9s Update" + holdsB}, ownership.Terms{Ignore: []string{"/data/*"}}, ""},
		"autoscaled":                {"Thing", "spec: {replicas: 1}", "spec: {replicas: 5}", []string{`kubectl Update {"f:spec": {"f:replicas": {}}}`}, ownership.Terms{Autoscaled: true}, ""},
		"aggregated rules":          {"ClusterRole", "aggregationRule: {}, rules: []", "aggregationRule: {}, rules: [{}]", []string{`c Apply {"f:rules": {}}`}, ownership.Terms{}, ""},
		"a key added to a Secret":   {"Secret", "data: {a: x}", "data: {a: x, b: z}", []string{ownA, "kubectl-edit Update" + holdsB}, ownership.Terms{}, "data.b leave"},
		"or applied as stringData":  {"Secret", "data: {a: x}", "data: {a: x, b: z}", []string{ownA, `kubectl Apply {"f:stringData": {"f:b": {}}}`}, ownership.Terms{}, "data.b leave"},
		"a grown volume": {"PersistentVolumeClaim", "spec: {resources: {requests: {storage: 1Gi}}}", "spec: {resources: {requests: {storage: 2Gi}}}",
			[]string{"resizer Apply" + size}, ownership.Terms{}, "spec.resources.requests.storage leave"},
		"extra before adoption": {"ConfigMap", "data: {a: x}", "data: {a: x, b: z}", []string{"helm Update" + holdsA, "kubectl-edit Update" + holdsB}, ownership.Terms{Adopt: true}, "data.b leave"},
		"a quantity's spelling": {"Thing", "spec: {cpu: 1000m}", `spec: {cpu: "1"}`, []string{`kedge Apply {"f:spec": {"f:cpu": {}}}`}, ownership.Terms{}, ""},
		"a reordered list":      {"Thing", "spec: {items: [{name: a}, {name: b}]}", "spec: {items: [{name: b}, {name: a}]}", []string{items}, ownership.Terms{}, ""},
		"a removed item":        {"Thing", "spec: {items: [{name: a}, {name: b}]}", "spec: {items: [{name: a}]}", []string{items}, ownership.Terms{}, "spec.items[name=b] revert"},
		"a repair cut short":    {"ConfigMap", "data: {a: x}", "data: {a: x, b: z}", []string{`kedge Apply {"f:data": {"f:a": {}, "f:b": {}}}`}, ownership.Terms{}, "data.b revert"},
	} {
		var got []string
		for _, d := range ownership.Judge(object(t, row.kind, row.desired), object(t, row.kind, row.live, row.managers...), row.terms).Differences {
			got = append(got, d.Field+" "+[]string{"revert", "leave", "conflict"}[d.Outcome])
		}
		if strings.Join(got, ", ") != row.want {
			t.Errorf("%s: got %q, want %q", name, got, row.want)
		}
	}
}

func TestACededPartOfAnAtomicValueIsCopied(t *testing.T) {
	desired := object(t, "Thing", "spec: {replicas: 1, args: [a, b]}")
	live := object(t, "Thing", "spec: {replicas: 5, args: [x, z]}", `kedge Apply {"f:spec": {"f:replicas": {}, "f:args": {}}}`)
	write := ownership.Judge(desired, live, ownership.Terms{Ignore: []string{"/spec/replicas", "/spec/args/1"}}).Write(ownership.WriteOptions{})
	if got := fmt.Sprint(write.Object.Object["spec"]); got != "map[args:[a z]]" {
		t.Errorf("the spec to apply is %s", got)
	}
	if got := string(write.Managers[0].FieldsV1.GetRawBytes()); got != `{"f:spec":{"f:args":{}}}` {
		t.Errorf("kedge still holds %s", got)
	}
}

func TestWhoMayHaveAnObject(t *testing.T) {
	marks := func(id, release string) string {
		return fmt.Sprintf("metadata: {labels: {kedge.dev/owner: %q}, annotations: {meta.helm.sh/release-name: %q, meta.helm.sh/release-namespace: shop}}", id, release)
	}
	for name, row := range map[string]struct {
		live  string
		claim ownership.Claim
		want  string
	}{
		"its own":                     {marks("prod", "web"), ownership.Claim{}, "<nil>"},
		"kept from an earlier life":   {marks("", "web"), ownership.Claim{}, "<nil>"},
		"nobody's":                    {"data: {}", ownership.Claim{}, "belongs to no release"},
		"nobody's, adopted":           {"data: {}", ownership.Claim{Adopt: true}, "<nil>"},
		"its own, with marks gone":    {"data: {}", ownership.Claim{Applied: true}, "<nil>"},
		"Helm's":                      {marks("", "legacy"), ownership.Claim{}, "belongs to Helm release legacy"},
		"Helm's, adopted":             {marks("", "legacy"), ownership.Claim{Adopt: true}, "<nil>"},
		"taken by Helm since":         {marks("", "legacy"), ownership.Claim{Adopt: true, Applied: true}, "belongs to Helm release legacy"},
		"a neighbour's":               {marks("prod", "api"), ownership.Claim{Adopt: true, StillRendered: true}, "still renders it"},
		"handed over by a neighbour":  {marks("prod", "api"), ownership.Claim{}, "<nil>"},
		"another id's, even if adopt": {marks("dev", "web"), ownership.Claim{Adopt: true}, "environment with id dev"},
		"its hook, from another id":   {strings.Replace(marks("dev", "web"), "annotations: {", "annotations: {helm.sh/hook: pre-install, ", 1), ownership.Claim{}, "<nil>"},
		"a hook that Helm left":       {"metadata: {annotations: {helm.sh/hook: pre-install}}", ownership.Claim{Hook: true}, "<nil>"},
	} {
		row.claim.Owner = ownership.Owner{ID: "prod", Release: revision.Key{Namespace: "shop", Name: "web"}}
		row.claim.Live = object(t, "ConfigMap", row.live)
		if got := fmt.Sprint(row.claim.Refusal()); !strings.Contains(got, row.want) {
			t.Errorf("%s: got %q, want %q in it", name, got, row.want)
		}
	}
}

func TestASecretStaysWhereStorageDoes(t *testing.T) {
	secret := object(t, "Secret", "data: {}")
	for name, row := range map[string]struct {
		other *unstructured.Unstructured
		want  bool
	}{
		"no storage":          {object(t, "Pod", "spec: {volumes: [{emptyDir: {}}]}"), false},
		"an ephemeral volume": {object(t, "Pod", "spec: {volumes: [{ephemeral: {volumeClaimTemplate: {spec: {a: b}}}}]}"), false},
		"an existing claim":   {object(t, "Pod", "spec: {volumes: [{persistentVolumeClaim: {claimName: data}}]}"), true},
		"its own claim":       {object(t, "PersistentVolumeClaim", "spec: {}"), true},
	} {
		kept := ownership.Keep([]*unstructured.Unstructured{secret, row.other}, ownership.Storage{})
		if got := kept[manifest.IDOf(secret)] != ""; got != row.want {
			t.Errorf("%s: kept is %v", name, kept)
		}
	}
}
