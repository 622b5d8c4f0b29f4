// Command agent is the kedge binary: the agent in a cluster, and the command
// line on a laptop or in CI.
package main

import (
	"os"

	"kedge/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
