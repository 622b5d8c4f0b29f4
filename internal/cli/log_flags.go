package cli

import (
	"context"
	"errors"
	"log/slog"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
)

type logFlags struct{ format, level string }

func addLogFlags(root *cobra.Command) *logFlags {
	f := &logFlags{}
	addChoice(root, root.PersistentFlags(), &f.format, "log-format", "", "format of logs", "text", formatJSON)
	addChoice(root, root.PersistentFlags(), &f.level, "log-level", "", "least level to log", "info", "debug", "warn", "error")
	return f
}

// start sets the app's logger and sends the logs of Helm and client-go through it, and so through the masker.
func (f *logFlags) start(a *app) error {
	var level slog.Level
	if err := level.UnmarshalText([]byte(f.level)); err != nil {
		return err
	}
	options := &slog.HandlerOptions{Level: level, ReplaceAttr: readable}
	var handler slog.Handler = slog.NewTextHandler(a.stderr.file, options)
	if f.format == formatJSON {
		handler = slog.NewJSONHandler(a.stderr.file, options)
	}
	a.log = slog.New(a.masker.Handler(handler))
	slog.SetDefault(a.log)
	klog.SetSlogLogger(slog.New(withoutCancellations{a.log.Handler()}))
	return nil
}

// readable drops empty text, and gives "30s" where JSON would have nanoseconds.
func readable(_ []string, attr slog.Attr) slog.Attr {
	if attr.Value.Kind() == slog.KindString && attr.Value.String() == "" {
		return slog.Attr{}
	}
	if attr.Value.Kind() == slog.KindDuration {
		return slog.String(attr.Key, attr.Value.Duration().String())
	}
	return attr
}

// withoutCancellations drops the errors that client-go logs for requests that kedge itself has ended.
type withoutCancellations struct{ slog.Handler }

func (h withoutCancellations) Handle(ctx context.Context, record slog.Record) error {
	for attr := range record.Attrs {
		if err, ok := attr.Value.Any().(error); ok && errors.Is(err, context.Canceled) {
			return nil
		}
	}
	return h.Handler.Handle(ctx, record)
}

func (h withoutCancellations) WithAttrs(attrs []slog.Attr) slog.Handler {
	return withoutCancellations{h.Handler.WithAttrs(attrs)}
}
