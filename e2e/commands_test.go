package e2e

import "testing"

func TestCommandsTakeTheClustersName(t *testing.T) {
	s := newScenario(t)
	s.push(release("web", "tag: v1"), files{"environments/prod/environment.yaml": "id: $NS\nnamespace: $NS\nclusters: {eu: {}, us: {}}\n"})
	s.kedge("sync", "prod", "--cluster", "eu")
	s.contains(s.kedge("status", "prod", "--cluster", "eu"), "prod/web", "deployed")
	s.contains(s.kedge("history", "--cluster", "eu"), "prod/web", "install")
	s.contains(s.kedgeExits(1, "suspend", "prod", "--reason", "test", "--cluster", "us"), "runs prod as eu, not as us")
	s.contains(s.kedge("resume", "prod", "--cluster", "eu"), "not suspended")
}

func TestCommandsSayWhatTheyDidNotLookAt(t *testing.T) {
	s := newScenario(t)
	s.push(release("web", "tag: v1"))
	s.contains(s.kedgeExits(0, "drift", "prod"), "no record of a sync of prod")
	s.lacks(s.kedgeExits(0, "sync", "prod", "--repo", s.repo.Dir), "uncommitted")
	s.write(release("web", "tag: v2"))
	s.contains(s.kedgeExits(0, "sync", "prod", "--repo", s.repo.Dir), "uncommitted edits in environments/prod")
}
