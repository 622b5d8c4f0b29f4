package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"kedge/internal/notify"
)

// receiverFlags name the webhooks of one purpose, such as notify or report.
type receiverFlags struct {
	purpose        string
	generic, slack []string
}

func addReceiverFlags(cmd *cobra.Command, purpose, what string) *receiverFlags {
	f := &receiverFlags{purpose: purpose}
	const usage = "post %s %s to this `URL`, or the one in this file; can be repeated (default: $%s)"
	cmd.Flags().StringArrayVar(&f.generic, purpose+"-webhook", nil, fmt.Sprintf(usage, what, "as JSON", f.variable("webhook")))
	cmd.Flags().StringArrayVar(&f.slack, purpose+"-slack", nil, fmt.Sprintf(usage, what, "for Slack", f.variable("slack")))
	return f
}

func (f *receiverFlags) variable(kind string) string {
	return strings.ToUpper("kedge_" + f.purpose + "_" + kind)
}

func (f *receiverFlags) receivers() ([]notify.Receiver, error) {
	var receivers []notify.Receiver
	given := map[string][]string{"webhook": f.generic, "slack": f.slack}
	for _, kind := range []string{"webhook", "slack"} {
		addresses := given[kind]
		if preset := os.Getenv(f.variable(kind)); len(addresses) == 0 && preset != "" {
			addresses = []string{preset}
		}
		for _, address := range addresses {
			receiver := notify.Receiver{Address: address, Slack: kind == "slack"}
			if err := receiver.Check(); err != nil {
				return nil, fmt.Errorf("--%s-%s: %w", f.purpose, kind, err)
			}
			receivers = append(receivers, receiver)
		}
	}
	return receivers, nil
}
