package chart

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"go.yaml.in/yaml/v3"

	"kedge/internal/failure"
	"kedge/internal/spelling"
)

const (
	maxIndex = 200 << 20
	// maxUnsplit bounds an index, or a line, that has to be parsed in one piece.
	maxUnsplit = 8 << 20
)

// index is what a repository's index.yaml says about where its charts are.
type index struct {
	charts  map[string]*listing
	etag    string
	fetched time.Time
}

// listing is the versions of one chart. They are parsed when first asked for.
type listing struct {
	items   [][]byte // YAML lists, mostly of one entry each
	size    int
	once    sync.Once
	entries []indexEntry
	err     error
}

type indexEntry struct {
	Version string   `yaml:"version" json:"version"`
	Digest  string   `yaml:"digest" json:"digest"`
	URLs    []string `yaml:"urls" json:"urls"`
}

func (x *index) size() (total int) {
	for _, l := range x.charts {
		total += l.size
	}
	return total
}

func (x *index) find(name, version string) (indexEntry, error) {
	l := x.charts[name]
	if l == nil {
		err := failure.New(failure.Source, "the repository has no such chart").Retry()
		if nearest := spelling.Nearest(name, slices.Sorted(maps.Keys(x.charts))); nearest != "" {
			err.Hint = "did you mean " + nearest + "?"
		}
		return indexEntry{}, err
	}
	l.once.Do(l.parse)
	versions := make([]string, len(l.entries))
	for i, entry := range l.entries {
		versions[i] = entry.Version
	}
	i, err := pickVersion(version, versions)
	switch {
	case err != nil && l.err != nil:
		return indexEntry{}, failure.New(failure.Source, "reading its entries in index.yaml: %w", l.err).Retry()
	case err != nil:
		return indexEntry{}, err
	case len(l.entries[i].URLs) == 0:
		return indexEntry{}, failure.New(failure.Source, "index.yaml gives it no URL").Retry()
	}
	return l.entries[i], nil
}

// parse lets a broken entry spoil no other.
func (l *listing) parse() {
	for _, item := range l.items {
		var entries []indexEntry
		if err := yaml.Unmarshal(item, &entries); err != nil {
			l.err = err
		}
		l.entries = append(l.entries, entries...)
	}
	l.items = nil
}

// scanIndex reads an index in little memory. Parsing a large one whole would
// take seconds and fifty times its size, so it is split by indentation, which is
// sound for YAML's block style, and only the three keys of use are kept.
func scanIndex(from io.Reader) (map[string]*listing, error) {
	buffered := bufio.NewReader(from)
	if start, _ := buffered.Peek(64); bytes.HasPrefix(bytes.TrimSpace(start), []byte("{")) {
		return decodeIndex(json.NewDecoder(buffered).Decode)
	}
	s := indexScanner{charts: map[string]*listing{}}
	var unsplit []byte // all that was read, until a chart in block style turns up
	lines := bufio.NewScanner(buffered)
	lines.Buffer(nil, maxUnsplit)
	for lines.Scan() {
		if len(s.charts) == 0 {
			if unsplit = append(append(unsplit, lines.Bytes()...), '\n'); len(unsplit) > maxUnsplit {
				return nil, errors.New("it lists no chart in its first 8 MiB")
			}
		}
		s.scan(lines.Bytes())
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	if len(s.charts) == 0 {
		return decodeIndex(yaml.NewDecoder(bytes.NewReader(unsplit)).Decode)
	}
	return s.charts, nil
}

func decodeIndex(decode func(any) error) (map[string]*listing, error) {
	var whole struct {
		Entries map[string][]indexEntry `yaml:"entries" json:"entries"`
	}
	if err := decode(&whole); err != nil {
		return nil, err
	}
	charts := map[string]*listing{}
	for name, entries := range whole.Entries {
		const entrySize = 256
		charts[name] = &listing{entries: entries, size: entrySize * len(entries)}
	}
	return charts, nil
}

type indexScanner struct {
	charts    map[string]*listing
	inEntries bool
	current   *listing
	// The columns of chart names, of the dashes of their entries and of those entries' keys; 0 until known.
	nameColumn, dashColumn, keyColumn int
	keeping                           bool // the lines of the present key
}

func (s *indexScanner) scan(line []byte) {
	text := bytes.TrimLeft(line, " ")
	column := len(line) - len(text)
	if text = bytes.TrimSpace(text); len(text) == 0 || text[0] == '#' {
		return
	}
	if column == 0 {
		s.inEntries = string(keyOf(text)) == "entries" && bytes.HasSuffix(text, []byte(":"))
		return
	}
	if !s.inEntries {
		return
	}
	if s.nameColumn == 0 {
		s.nameColumn = column
	}
	isDash := text[0] == '-' && (len(text) == 1 || text[1] == ' ')
	switch {
	case column == s.nameColumn && !isDash:
		s.current = &listing{}
		s.charts[string(keyOf(text))] = s.current
		_, inline, _ := bytes.Cut(text, []byte(":"))
		s.startItem(inline)
		s.dashColumn, s.keyColumn, s.keeping = 0, 0, true
	case s.current == nil:
	case isDash && (s.dashColumn == 0 || column == s.dashColumn):
		s.dashColumn, s.keyColumn, s.keeping = column, 0, true
		s.startItem(line[:column+1])
		// What follows the dash is scanned as a line of its own.
		rest := bytes.Clone(line)
		rest[column] = ' '
		s.scan(rest)
	default:
		if s.keyColumn == 0 && s.dashColumn > 0 {
			s.keyColumn = column
			if text[0] == '{' {
				s.keyColumn = -1 // flow style is kept whole
			}
		}
		if column == s.keyColumn && !isDash {
			key := string(keyOf(text))
			s.keeping = key == "version" || key == "digest" || key == "urls"
		}
		if s.keeping {
			s.keep(line)
		}
	}
}

func (s *indexScanner) startItem(line []byte) {
	s.current.items = append(s.current.items, nil)
	s.keep(line)
}

func (s *indexScanner) keep(line []byte) {
	item := &s.current.items[len(s.current.items)-1]
	*item = append(append(*item, line...), '\n')
	s.current.size += len(line) + 1
}

func keyOf(text []byte) []byte {
	key, _, _ := bytes.Cut(text, []byte(":"))
	return bytes.Trim(key, `"' `)
}
