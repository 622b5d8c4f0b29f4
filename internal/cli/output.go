package cli

import (
	"bytes"
	"encoding/json"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"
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

// printTable is print for text that is rows of cells, with tabs between the cells.
func (o *output) printTable(result any, rows func(w io.Writer)) error {
	return o.print(result, func(w io.Writer) error {
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		rows(table)
		return table.Flush()
	})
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
