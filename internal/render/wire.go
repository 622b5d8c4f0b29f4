package render

import (
	"bufio"
	"encoding/gob"
	"errors"
	"io"
)

// message is what a wire carries. Its bulk, which can be many MiB, follows its
// gob as plain bytes, for gob would copy that several times and keep a buffer of its size.
type message interface{ bulk() []*[]byte }

// wire is one end of the connection between the parent and a worker.
type wire struct {
	in      *bufio.Reader
	out     *bufio.Writer
	decoder *gob.Decoder
	encoder *gob.Encoder
}

func newWire(in io.Reader, out io.Writer) *wire {
	const pipeSize = 64 << 10
	w := &wire{in: bufio.NewReaderSize(in, pipeSize), out: bufio.NewWriterSize(out, pipeSize)}
	w.decoder, w.encoder = gob.NewDecoder(w.in), gob.NewEncoder(w.out)
	return w
}

// send takes the bulk out of m.
func (w *wire) send(m message) error {
	var blobs [][]byte
	var sizes []int
	for _, blob := range m.bulk() {
		blobs, sizes = append(blobs, *blob), append(sizes, len(*blob))
		*blob = nil
	}
	if err := errors.Join(w.encoder.Encode(m), w.encoder.Encode(sizes)); err != nil {
		return err
	}
	for _, blob := range blobs {
		if _, err := w.out.Write(blob); err != nil {
			return err
		}
	}
	return w.out.Flush()
}

func (w *wire) receive(m message) error {
	if err := w.decoder.Decode(m); err != nil {
		return err
	}
	var sizes []int
	if err := w.decoder.Decode(&sizes); err != nil {
		return err
	}
	for i, blob := range m.bulk() {
		if sizes[i] == 0 {
			continue
		}
		*blob = make([]byte, sizes[i])
		if _, err := io.ReadFull(w.in, *blob); err != nil {
			return err
		}
	}
	return nil
}
