package cli

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/spf13/cobra"

	"kedge/internal/layout"
)

const formatJSON = "json"

// output prints a command's result in the format that -o chose.
type output struct {
	app    *app
	format string
}

// addOutputFlag gives cmd an -o flag that takes the formats, the first by default, and json.
func (a *app) addOutputFlag(cmd *cobra.Command, formats ...string) *output {
	o := &output{app: a}
	addChoice(cmd, cmd.Flags(), &o.format, "output", "o", "format of the result", append(formats, formatJSON)...)
	return o
}

// print writes result as JSON, or in any other format what text writes. Both are masked as a whole.
func (o *output) print(result any, text func(w io.Writer) error) error {
	if o.format == formatJSON {
		return o.printJSON(result)
	}
	var whole bytes.Buffer
	if err := text(&whole); err != nil {
		return err
	}
	_, err := whole.WriteTo(o.app.stdout)
	return err
}

// printText is print for text that is ready.
func (o *output) printText(result any, text string) error {
	if o.format == formatJSON {
		return o.printJSON(result)
	}
	_, err := o.app.stdout.WriteString(text)
	return err
}

// printJSON masks the values and not their encoding, which therefore stays valid.
func (o *output) printJSON(result any) error {
	masked, err := o.app.masker.JSON(result)
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(o.app.stdout.file)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(masked)
}

func table(rows [][]string) string {
	const widestCell = 200
	return layout.Table(rows, widestCell)
}

// objectList is Kubernetes' List, which kubectl takes as JSON.
type objectList[T any] struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Items      []T    `json:"items"`
}

func listOf[T any](items []T) objectList[T] { return objectList[T]{"v1", "List", items} }
