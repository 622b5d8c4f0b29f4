package secrets

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azkeys"
	"github.com/getsops/sops/v3/azkv"

	"kedge/internal/failure"
)

// keyService is a key service on loopback whose ciphertext is the plaintext.
type keyService struct {
	*httptest.Server
	requests atomic.Int32
}

// serve answers POSTs to path that have the credential in the header, with the request's field put into the reply.
func serve(t *testing.T, start func(http.Handler) *httptest.Server, path, header, credential, field, reply string) *keyService {
	s := &keyService{}
	s.Server = start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		var body map[string]any
		if r.URL.Path != path || !strings.Contains(r.Header.Get(header), credential) || json.NewDecoder(r.Body).Decode(&body) != nil {
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer authorization="https://%s/tenant", resource="https://%[1]s"`, r.Host))
			http.Error(w, `{"errors": ["permission denied"]}`, http.StatusUnauthorized)
			return
		}
		_, _ = fmt.Fprintf(w, reply, body[field])
	}))
	t.Cleanup(s.Close)
	return s
}

// wantRefused checks that a keyring that lists another key sends nothing.
func (s *keyService) wantRefused(t *testing.T, listed, file string) {
	t.Helper()
	before := s.requests.Load()
	_, err := decrypt(t, Options{RemoteKeys: []string{listed}}, "s.yaml", file)
	if wantError(t, err, "isn't listed with --sops-remote-key"); s.requests.Load() != before {
		t.Error("the service was asked")
	}
}

var b64 = base64.StdEncoding.EncodeToString

func TestVaultIsAskedOnceAndOnlyForListedKeys(t *testing.T) {
	vault := serve(t, httptest.NewServer, "/v1/team/transit/decrypt/shop", "X-Vault-Token", "rotated", "ciphertext", `{"data": {"plaintext": %q}}`)
	file := rekeyed(t, "hc_vault", func(key []byte) map[string]any {
		return map[string]any{"vault_address": vault.URL, "engine_path": "team/transit", "key_name": "shop", "enc": b64(key)}
	})
	vault.wantRefused(t, vault.URL+"/v1/team/transit/keys/other", file)

	token := writeFile(t, filepath.Join(t.TempDir(), "token"), "expired\n")
	keyring := must(NewKeyring(Options{RemoteKeys: []string{vault.URL + "/v1/team/transit/keys/shop"}, VaultTokenFile: token}))
	_, err := keyring.Decrypt(t.Context(), "s.yaml", []byte(file))
	if wantError(t, err, "permission denied"); !failure.IsTemporary(err) {
		t.Error("it wouldn't be retried")
	}
	writeFile(t, token, "\ufeffrotated\r\n")
	var releases sync.WaitGroup
	for range 20 {
		releases.Go(func() {
			document, err := keyring.Decrypt(t.Context(), "s.yaml", []byte(file))
			wantPassword(t, document, err)
		})
	}
	if releases.Wait(); vault.requests.Load() != 2 {
		t.Errorf("%d requests, want a refused one and a good one", vault.requests.Load())
	}
}

func TestAWSRoleMustBeListedAndProfileIsIgnored(t *testing.T) {
	const arn = "arn:aws:kms:eu-west-1:111122223333:key/1234"
	aws := serve(t, httptest.NewServer, "/", "Authorization", "Credential=operator/", "CiphertextBlob", `{"Plaintext": %q}`)
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": aws.URL, "AWS_ACCESS_KEY_ID": "operator", "AWS_SECRET_ACCESS_KEY": "x", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_PROFILE": "", "AWS_CONFIG_FILE": "/dev/null", "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
	} {
		t.Setenv(name, value)
	}
	file := rekeyed(t, "kms", func(key []byte) map[string]any {
		return map[string]any{"arn": arn, "aws_profile": "author", "context": map[string]any{"a": nil}, "enc": b64(key)}
	})
	aws.wantRefused(t, arn+"5", file)
	aws.wantRefused(t, arn, strings.Replace(file, `"arn":`, `"role":"arn:aws:iam::111122223333:role/admin","arn":`, 1))
	document, err := decrypt(t, Options{RemoteKeys: []string{arn}}, "s.yaml", file)
	wantPassword(t, document, err)
}

func TestGCP(t *testing.T) {
	const id = "projects/p/locations/global/keyRings/r/cryptoKeys/k"
	gcp := serve(t, httptest.NewServer, "/v1/"+id+":decrypt", "Authorization", "Bearer operator", "ciphertext", `{"plaintext": %q}`)
	t.Setenv("SOPS_GCP_KMS_CLIENT_TYPE", "rest")
	t.Setenv("SOPS_GCP_KMS_ENDPOINT", gcp.URL)
	t.Setenv("GCE_METADATA_HOST", gcp.Listener.Addr().String())
	t.Setenv("GOOGLE_CREDENTIALS", "")
	t.Setenv("GOOGLE_OAUTH_ACCESS_TOKEN", "operator")
	file := rekeyed(t, "gcp_kms", func(key []byte) map[string]any { return map[string]any{"resource_id": id, "enc": b64(key)} })
	gcp.wantRefused(t, id+"2", file)
	document, err := decrypt(t, Options{RemoteKeys: []string{id}}, "s.yaml", file)
	wantPassword(t, document, err)
}

type azureToken string

func (a azureToken) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{Token: string(a), ExpiresOn: time.Now().Add(time.Hour)}, nil
}

func TestAzure(t *testing.T) {
	azure := serve(t, httptest.NewTLSServer, "/keys/shop/abc123/decrypt", "Authorization", "Bearer operator", "value", `{"value": %q}`)
	file := rekeyed(t, "azure_kv", func(key []byte) map[string]any {
		return map[string]any{"vault_url": azure.URL, "name": "shop", "version": "abc123", "enc": base64.RawURLEncoding.EncodeToString(key)}
	})
	decryptListing := func(listed, file string) (*Document, error) {
		keyring := must(NewKeyring(Options{RemoteKeys: []string{azure.URL + listed}}))
		keyring.remote.prepareAzure = func(key *azkv.MasterKey) {
			azkv.NewTokenCredential(azureToken("operator")).ApplyToMasterKey(key)
			azkv.NewClientOptions(&azkeys.ClientOptions{
				Transport: azure.Client(), DisableChallengeResourceVerification: true,
			}).ApplyToMasterKey(key)
		}
		return keyring.Decrypt(t.Context(), "s.yaml", []byte(file))
	}
	_, err := decryptListing("/keys/shop/def456", file)
	wantError(t, err, "isn't listed")
	_, err = decryptListing("/keys/shop", strings.Replace(file, "abc123", "../other/abc123", 1))
	if wantError(t, err, "isn't listed"); azure.requests.Load() > 0 {
		t.Error("the service was asked")
	}
	for _, listed := range []string{"/keys/shop", "/keys/shop/abc123"} {
		document, err := decryptListing(listed, file)
		wantPassword(t, document, err)
	}
}

func TestAMistypedRemoteKeyIsRefusedAtOnce(t *testing.T) {
	_, err := NewKeyring(Options{RemoteKeys: []string{"transit/shop"}})
	wantError(t, err, `"transit/shop" names no key`)
}
