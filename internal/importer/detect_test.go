package importer

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"kedge/internal/revision"
)

func fromYAML(t *testing.T, text string) (values map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &values); err != nil {
		t.Fatal(err)
	}
	return values
}

func TestLikelySecretsAreToldFromOtherValues(t *testing.T) {
	const rendered = `
apiVersion: v1
kind: Secret
metadata: {name: web}
data: {a: dW5yZW1hcmthYmxl}
stringData: {b: "host=db.shop user=someone"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data: {host: db.shop}`
	r := &release{content: &revision.Content{Manifest: rendered}}
	for values, secret := range map[string]bool{
		`auth: {postgresPassword: x}`: true,
		`DB_PASS: 1234`:               true,
		`s3: {accessKey: x}`:          true,
		`tls: {key: x}`:               true,
		`secrets: {stripe: x}`:        true,
		`env: [{name: A, value: b}, {name: API_TOKEN, value: x}]`:   true,
		`env: {A: {name: DB_PASSWORD, value: x}}`:                   true,
		`url: "postgres://app:x@db/shop"`:                           true,
		`args: ["--password=x"]`:                                    true,
		`config: "[db]\npassword = x\n"`:                            true,
		`pem: "-----BEGIN RSA PRIVATE KEY-----"`:                    true,
		`magic: q8Zr2LmX0pT7vB4nK1sYw9`:                             true,
		`plain: unremarkable`:                                       true,
		`user: someone`:                                             true,
		`args: [--api-key, x]`:                                      true,
		`env: {ENCRYPTION_KEY_V2: x}`:                               true,
		`uri: "root:x@tcp(db:3306)/shop"`:                           true,
		`storage: "AccountName=a;AccountKey=x"`:                     true,
		`url: "https://blobs.example.com/c?sv=1&sig=x"`:             true,
		`url: https://chat.example.com/hooks/xk3j4h5g6f7d8s9a`:      true,
		`xml: "<password>x</password>"`:                             true,
		`netrc: "login a\npassword x\n"`:                            true,
		`args: [--token-file, /etc/token, --use-token, --port, 80]`: false,
		`host: db.shop`:                                             false,
		`auth: {existingSecret: db, database: shop, secretKeys: {adminPasswordKey: pw}}`: false,
		`ingress: {tls: [{secretName: web-tls, hosts: [a.example.com]}]}`:                false,
		`imagePullSecrets: [{name: registry}]`:                                           false,
		`env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: a, key: b}}}]`:             false,
		`tolerations: [{key: dedicated, value: db}]`:                                     false,
		`image: {tag: 9fceb02d0ae598e95dc970b74767f19372d61af8}`:                         false,
		`{usePassword: true, password: "", token: null, passwordFile: /etc/pw, a: {}}`:   false,
	} {
		plain, hidden := newDetector(r).split(fromYAML(t, values), nil)
		if secret {
			plain, hidden = hidden, plain
		}
		if diff := cmp.Diff(fromYAML(t, values), plain); diff != "" || len(hidden) > 0 {
			t.Errorf("%s: want secret=%v", values, secret)
		}
	}
}

func TestValuesThatFluxMayHaveFromASecretAreSecret(t *testing.T) {
	r := &release{content: &revision.Content{}, flux: &helmRelease{}}
	r.flux.Spec.ValuesFrom = []reference{{Kind: "Secret"}}
	r.flux.Spec.Values = fromYAML(t, `{replicas: 2, db: {host: a, user: b}}`)
	_, secret := newDetector(r).split(fromYAML(t, `{replicas: 2, db: {host: a, user: c, name: d}}`), nil)
	if got := leafPaths(secret, ""); !slices.Equal(got, []string{"db.name", "db.user"}) {
		t.Errorf("got %v", got)
	}
}

func TestRecipientsFollowTheFirstMatchingRule(t *testing.T) {
	const config = `
creation_rules:
  - {path_regex: dev/, age: "age1a,\n age1b"}
  - {path_regex: staging/, key_groups: [{age: [age1c]}]}
  - {path_regex: prod/, key_groups: [{age: [age1d]}, {age: [age1e]}]}
  - {path_regex: cloud/, kms: arn}`
	for file, want := range map[string][]string{"dev/": {"age1a", "age1b"}, "staging/": {"age1c"}, "prod/": nil, "cloud/": nil, "other/": {"own"}} {
		if got, err := recipientsIn([]byte(config), file, []string{"own"}); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v", file, got, err)
		}
	}
}
