// Package yamlfile reads the YAML files that users write: within limits, and
// with errors that give the line and the likely fix.
package yamlfile

import (
	"bytes"
	"errors"
	"io"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"kedge/internal/failure"
)

// File is a well-formed YAML file within the limits.
type File struct {
	Name string
	// Text is the content without a byte-order mark.
	Text []byte
	// Documents are the top nodes of the documents that aren't empty.
	Documents []*yaml.Node

	stage   failure.Stage
	misread [][]string
}

// Text returns data as UTF-8 without a byte-order mark.
func Text(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

// Parse checks a file's syntax, its keys and the limits. Errors carry stage, and quote no value.
func Parse(stage failure.Stage, name string, data []byte) (*File, error) {
	f := &File{Name: name, stage: stage}
	var err error
	if f.Text, err = Text(data); err != nil {
		return nil, f.Errorf(0, "%w", err)
	}
	if err := f.checkSize(); err != nil {
		return nil, err
	}
	if line := conflictMarker(f.Text); line > 0 {
		return nil, f.Errorf(line, "a merge-conflict marker is left in the file").
			WithHint("finish the merge: keep one side and remove the marker lines")
	}
	if f.Documents, err = documents(f.Text); err != nil {
		return nil, f.syntaxError()
	}
	if err := f.checkNodes(); err != nil {
		return nil, err
	}
	return f, nil
}

// Errorf returns an error at a line of the file.
func (f *File) Errorf(line int, format string, args ...any) *failure.Error {
	return failure.New(f.stage, format, args...).At(f.Name, line)
}

func documents(text []byte) ([]*yaml.Node, error) {
	var tops []*yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return tops, nil
		} else if err != nil {
			return nil, err
		}
		if len(document.Content) > 0 && !isNull(document.Content[0]) {
			tops = append(tops, document.Content[0])
		}
	}
}
