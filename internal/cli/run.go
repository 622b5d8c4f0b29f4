package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"kedge/internal/agent"
	"kedge/internal/environment"
	"kedge/internal/forge"
	"kedge/internal/tokenfile"
)

const webhookSecretVariable = "KEDGE_WEBHOOK_SECRET"

type runFlags struct {
	engine          *engineFlags
	notify, reports *receiverFlags
	writeback       *writebackFlags

	interval                             time.Duration
	listen, webhookSecretFile, reportDir string
}

func newRunCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run ENV...",
		Short: "Run the agent: follow Git, sync, repair drift and report",
		Long: `Run the agent for one or more environments until it is stopped.

It polls Git, and fetches at once on SIGHUP or a push webhook. Each environment
has a lease, so further agents for it stand by and take over when this one ends.`,
		Example: `  kedge run prod --repo https://git.example.com/shop/deploy.git
  kedge run dev staging --repo ../deploy --interval 5s
  kedge run prod --repo git@git.example.com:shop/deploy.git --listen :8080 \
    --webhook-secret-file /etc/kedge/webhook --notify-slack /etc/kedge/slack-url`,
		Args: cobra.MinimumNArgs(1),
	}
	f := addRunFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return f.run(cmd.Context(), a, args) }
	return cmd
}

func addRunFlags(cmd *cobra.Command) *runFlags {
	f := &runFlags{
		engine:    addEngineFlags(cmd),
		notify:    addReceiverFlags(cmd, "notify", "changes of state"),
		reports:   addReceiverFlags(cmd, "report", "drift reports"),
		writeback: addWritebackFlags(cmd),
	}
	flags := cmd.Flags()
	flags.DurationVar(&f.interval, "interval", 30*time.Second, "time between polls of Git")
	flags.StringVar(&f.listen, "listen", "", "serve /metrics, /healthz, /readyz and /webhook on this `address`")
	flags.StringVar(&f.webhookSecretFile, "webhook-secret-file", "", "`file` with the secret that push webhooks must prove (default: the value of $"+webhookSecretVariable+")")
	flags.StringVar(&f.reportDir, "report-dir", "", "also save drift reports in this `folder`")
	return f
}

func (f *runFlags) run(ctx context.Context, a *app, args []string) error {
	// Before anything else, and never undone: unheard, the signal would end the process.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)

	config, options, done, err := f.prepare(a, args)
	if err != nil {
		return err
	}
	defer done()
	if config.Kube, err = f.engine.kube.config(); err != nil {
		return err
	}
	running := agent.New(config, options)
	stopServing, err := f.serve(a, running)
	if err != nil {
		return err
	}
	defer stopServing()
	go func() {
		for range hangups {
			running.Fetch()
		}
	}()
	a.log.Info("starting", "environments", options.Environments, "repo", config.Origin, "interval", f.interval)
	running.Run(ctx)
	a.log.Info("stopped")
	return nil
}

// prepare finds every fault in the flags that would keep an agent from starting. It contacts
// no server, and leaves Kube unset. The caller calls done.
func (f *runFlags) prepare(a *app, args []string) (config agent.Config, options agent.Options, done func(), err error) {
	if options, err = f.options(args); err != nil {
		return config, options, nil, err
	}
	if config, err = f.engine.settings(a, options.Environments); err != nil {
		return config, options, nil, err
	}
	if done, err = f.engine.open(a, &config); err != nil {
		return config, options, nil, err
	}
	if err = f.writeback.configure(config.Source, &options); err != nil {
		done()
	}
	return config, options, done, err
}

func (f *runFlags) options(args []string) (options agent.Options, err error) {
	options = agent.Options{Interval: f.interval, ReportDir: f.reportDir}
	if f.interval <= 0 {
		return options, errors.New("--interval must be more than zero")
	}
	for _, arg := range args {
		target, err := environment.ParseTarget(arg)
		if err != nil {
			return options, err
		}
		if target.Release != "" {
			return options, fmt.Errorf("run takes whole environments, such as %s; for one release, use kedge sync %s", target.Environment, target)
		}
		if !slices.Contains(options.Environments, target.Environment) {
			options.Environments = append(options.Environments, target.Environment)
		}
	}
	if f.reportDir != "" {
		if err := os.MkdirAll(f.reportDir, 0o755); err != nil {
			return options, fmt.Errorf("--report-dir: %w", err)
		}
	}
	if options.Notify, err = f.notify.receivers(); err != nil {
		return options, err
	}
	options.Reports, err = f.reports.receivers()
	return options, err
}

// serve listens if it was told to. Without a secret there is no /webhook.
func (f *runFlags) serve(a *app, running *agent.Agent) (stop func(), err error) {
	if f.listen == "" {
		if f.webhookSecretFile != "" {
			return nil, errors.New("--webhook-secret-file needs --listen")
		}
		return func() {}, nil
	}
	mux := running.Handler()
	if secret, err := f.webhookSecret(); err != nil {
		return nil, fmt.Errorf("--webhook-secret-file: %w", err)
	} else if f.webhookSecretFile != "" || len(secret) > 0 {
		mux.Handle("/webhook", forge.PushHandler(f.webhookSecret, running.Pushed))
	}
	listener, err := net.Listen("tcp", f.listen)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	server := &http.Server{
		Handler: mux, ErrorLog: slog.NewLogLogger(a.log.Handler(), slog.LevelDebug),
		ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
	}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			a.log.Error("cannot serve", "error", err)
		}
	}()
	a.log.Info("listening", "address", listener.Addr().String())
	return func() { _ = server.Close() }, nil
}

func (f *runFlags) webhookSecret() ([]byte, error) {
	if f.webhookSecretFile == "" {
		return []byte(os.Getenv(webhookSecretVariable)), nil
	}
	secret, err := tokenfile.Read(f.webhookSecretFile)
	return []byte(secret), err
}
