package mask

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
)

// Handler returns a handler that masks messages and attributes before next encodes them.
func (m *Masker) Handler(next slog.Handler) slog.Handler {
	if m == nil {
		return next
	}
	return handler{next, m}
}

type handler struct {
	slog.Handler
	masker *Masker
}

func (h handler) Handle(ctx context.Context, record slog.Record) error {
	masked := slog.NewRecord(record.Time, record.Level, h.masker.Text(record.Message), record.PC)
	for attr := range record.Attrs {
		masked.AddAttrs(h.attr(attr))
	}
	return h.Handler.Handle(ctx, masked)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.Handler.WithAttrs(h.attrs(attrs)), h.masker}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{h.Handler.WithGroup(name), h.masker}
}

func (h handler) attrs(attrs []slog.Attr) []slog.Attr {
	masked := make([]slog.Attr, len(attrs))
	for i, attr := range attrs {
		masked[i] = h.attr(attr)
	}
	return masked
}

func (h handler) attr(attr slog.Attr) slog.Attr {
	switch attr.Value = attr.Value.Resolve(); attr.Value.Kind() {
	case slog.KindGroup:
		attr.Value = slog.GroupValue(h.attrs(attr.Value.Group())...)
	case slog.KindAny:
		attr.Value = h.opaque(attr.Value.Any())
	case slog.KindString, slog.KindInt64, slog.KindFloat64:
		attr.Value = slog.AnyValue(h.masker.field(attr.Value.Any(), attr.Key, false))
	}
	return attr
}

// opaque passes a value on only if neither its text nor its JSON shows a secret.
func (h handler) opaque(value any) slog.Value {
	encoded, _ := json.Marshal(value) // what has no JSON shows nothing there
	for _, text := range []string{fmt.Sprintf("%+v", value), string(encoded)} {
		if masked := h.masker.Text(text); masked != text {
			return slog.StringValue(masked)
		}
	}
	return slog.AnyValue(value)
}
