package render

import (
	"cmp"

	"kedge/internal/failure"
	"kedge/internal/gotmpl"
)

func (w *worker) execute(t gotmpl.Template) ([]byte, error) {
	text, err := gotmpl.Execute(t, func(name string) ([]byte, error) {
		return w.ask(question{Topic: askFile, Name: name}).data()
	})
	if err != nil {
		e := explain(err, func(name string) string { return name })
		e.Stage, e.File = failure.Values, cmp.Or(e.File, t.Name)
		return nil, e
	}
	return text, nil
}
