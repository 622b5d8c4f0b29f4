// Command demo runs ./kedge on ./examples against a local control plane and Git server.
// On a terminal it then stays up for experiments until Ctrl-C.
package main

import (
	"fmt"
	"log"
	"os"

	"golang.org/x/term"

	"kedge/internal/testbed"
)

func main() {
	fmt.Println("Starting etcd, kube-apiserver, kube-controller-manager and a Git server on loopback. The node is simulated.")
	err := testbed.WithSession(func(s *testbed.Session) {
		st := newStage(s)
		deploy(st)
		undoDrift(st)
		promote(st)
		rollBack(st)
		if term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd())) {
			invite(st)
			<-s.Context.Done()
		}
		fmt.Println("\nCleaning up.")
	})
	if err != nil {
		log.Fatal(err)
	}
}

const (
	prodImage = "kubectl -n shop-prod get deployment web -o jsonpath='{..image}'"
	prodScale = "kubectl -n shop-prod get deployment web -o jsonpath='{.spec.replicas}'"
)

func deploy(st *stage) {
	st.say("The agent deploys the three environments of examples/, and decrypts their secrets with the demo key.")
	st.startAgent("run", "dev", "staging", "prod", "--repo", st.repo.URL, "--interval", "1s")
	for _, environment := range []string{"dev", "staging", "prod"} {
		st.awaitRevision(environment, "web", 1)
	}
	st.show("kedge status")
	st.show("kubectl get deployments --all-namespaces")
	st.say("They are ordinary Helm releases.")
	st.show("helm list --namespace shop-prod")
}

func undoDrift(st *stage) {
	st.say("Somebody scales production down by hand. kedge sees it at once, undoes it and reports it.")
	st.show("kubectl -n shop-prod patch deployment web --patch '{\"spec\": {\"replicas\": 1}}'")
	st.await(prodScale, "3")
	st.show("kubectl -n shop-prod get deployment web")
	st.await("kedge drift prod --last", "replicas")
	st.show("kedge drift prod --last")
}

func promote(st *stage) {
	st.say("Staging runs a newer web than production. Promotion is a commit.")
	st.show("kedge status --matrix")
	st.show("kedge promote staging prod web --push")
	st.awaitRevision("prod", "web", 2)
	st.show(prodImage)
}

func rollBack(st *stage) {
	st.say("So is a rollback, which becomes a new revision.")
	st.show("kedge rollback prod/web --push")
	st.awaitRevision("prod", "web", 3)
	st.show(prodImage)
	st.show("kedge history prod/web")
	st.show("git log --oneline")
}

func invite(st *stage) {
	st.say("Your turn. All of it keeps running until Ctrl-C. In another terminal:")
	fmt.Printf(`
  source %s

  echo 'replicas: 4' > environments/prod/api/values.yaml
  kedge diff prod
  git commit -am 'Scale api up' && git push
  kedge status prod

  kubectl -n shop-prod delete service web
  kubectl -n shop-prod get services
  kedge ui
  tail -f %s
`, st.profile, st.agent.LogPath())
}
