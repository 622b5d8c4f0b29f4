package yamledit

import "strings"

// parseEnded parses a file as if it had a final line break, so that lines can be added and moved.
// A block scalar that the file ends in gets the "-" that keeps the break out of its value.
func parseEnded(data []byte) (*document, error) {
	open, err := parse(data)
	if err != nil || !lacksFinalBreak(data) {
		return open, err
	}
	d, err := open.splice(len(open.text), len(open.text), "\n")
	if err != nil || equal(d.root, open.root) {
		return d, err
	}
	block := d.root
	for len(block.Content) > 0 {
		block = block.Content[len(block.Content)-1]
	}
	at := d.body(block) + len("|")
	return d.splice(at, d.skipUntil(at, func(r rune) bool { return r != '+' }), "-")
}

func lacksFinalBreak(data []byte) bool { return len(data) > 0 && data[len(data)-1] != '\n' }

// withoutFinalBreak keeps a break that is part of a value.
func (d *document) withoutFinalBreak() *document {
	open, err := d.splice(len(strings.TrimSuffix(strings.TrimSuffix(d.text, "\n"), "\r")), len(d.text), "")
	if err != nil || !equal(open.root, d.root) {
		return d
	}
	return open
}
