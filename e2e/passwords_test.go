package e2e

import (
	"encoding/base64"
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
