package e2e

import (
	"encoding/base64"
	"strings"
	"testing"
)

// secretValue returns one key of a Secret, decoded.
func (s *scenario) secretValue(name, key string) string {
	s.Helper()
	decoded, err := base64.StdEncoding.DecodeString(s.get("secret/"+name, ".data."+key))
	s.check(err)
	return string(decoded)
}

func TestASecondAttemptToInstallKeepsThePasswordOfTheFirst(t *testing.T) {
	s := newScenario(t)
	values := func(tag string) files {
		return release("db", randomSecret+statefulSet("db", "Retain")+hookJob("name: seed", "post-install", tag, ""))
	}
	s.push(values("fail"))
	s.kedgeExits(1, "sync", "prod")
	password := s.secretValue("db-generated", "password")
	s.push(values("ok"))
	s.kedge("sync", "prod")
	s.equal("the password", s.secretValue("db-generated", "password"), password)
}

func TestWhatIsBuiltOnAKeptPasswordFollowsGit(t *testing.T) {
	s := newScenario(t)
	values := func(host, more string) files {
		return release("db", `
objects:
  - `+claim("data")+`
  - |
    {{ $password := randAlphaNum 20 }}
    apiVersion: v1
    kind: Secret
    metadata: {name: db}
    data:
      password: {{ b64enc $password }}
      url: {{ printf "db://app:%s@`+host+`" $password | b64enc }}
      `+more)
	}
	s.push(values("old", ""), release("other", ""))
	s.kedge("sync", "prod")
	password := s.secretValue("db", "password")
	s.push(removed("db"))
	s.kedge("sync", "prod")
	s.push(values("new", `added: {{ printf "password=%s" $password | b64enc }}`))
	s.kedge("sync", "prod")
	s.equal("the password", s.secretValue("db", "password"), password)
	s.equal("the URL", s.secretValue("db", "url"), "db://app:"+password+"@new")
	s.equal("the new key", s.secretValue("db", "added"), "password="+password)
}

func TestAGeneratedPasswordIsNotPrunedWhileItsVolumeStays(t *testing.T) {
	s := newScenario(t)
	database := statefulSet("db", "Retain")
	s.push(release("db", "secret: {token: known-to-git}"+randomSecret+database), release("cache", randomSecret))
	s.kedge("sync", "prod")
	password := s.secretValue("db-generated", "password")

	s.push(release("db", "objects:"+database), release("cache", ""))
	s.contains(s.kedgeExits(0, "sync", "prod"), "Secret $NS/db-generated")
	s.gone("secret/db", "secret/cache-generated")

	s.push(release("db", randomSecret+database))
	s.kedge("sync", "prod")
	s.equal("the password", s.secretValue("db-generated", "password"), password)
}

func TestAHookThatOwnsAVolumeIsNeverDeleted(t *testing.T) {
	s := newScenario(t)
	values := func(image, policy string) files {
		return release("db", "objects:"+strings.NewReplacer("db:v1", image, "metadata: {name: db}",
			`metadata: {name: db, annotations: {helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-delete-policy: `+policy+`}}`,
		).Replace(statefulSet("db", "Delete")))
	}
	s.push(values("db:v1", "before-hook-creation"))
	s.kedge("sync", "prod")
	uid := s.get("statefulset/db", ".metadata.uid")
	s.push(values("db:v2", "before-hook-creation"))
	s.kedge("sync", "prod")
	s.has("statefulset/db", ".metadata.uid", uid)
	s.has("statefulset/db", ".spec.template.spec.containers[0].image", "db:v2")
	s.push(values("db:v2", "hook-succeeded"))
	s.kedge("sync", "prod")
	s.has("statefulset/db", ".metadata.uid", uid)
}
