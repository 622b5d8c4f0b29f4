package e2e

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/base64"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"kedge/internal/secrets"
)

// traceLength is how many characters of a secret in a row count as a leak.
const traceLength = 8

// plot plants secrets and searches texts for them. It shares no code with the masker.
type plot struct {
	*scenario
	recipient string

	mu sync.Mutex
	// traces gives the secret that each lower-case piece is from.
	traces map[string]string
}

func newPlot(s *scenario) *plot {
	s.check(os.CopyFS(filepath.Join(s.repo.Dir, "charts/leaky"), os.DirFS("testdata/leaky")))
	return &plot{scenario: s, recipient: s.withAgeKey(), traces: map[string]string{}}
}

func (p *plot) note(seed, text string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i := range max(1, len(text)-traceLength+1) {
		p.traces[strings.ToLower(text[i:min(len(text), i+traceLength)])] = seed
	}
	return text
}

// word returns lower-case noise that is the same for the same seed.
func (p *plot) word(seed string, length int) string {
	sum := sha256.Sum256([]byte(seed))
	return p.note(seed, "w"+strings.ToLower(base32.StdEncoding.EncodeToString(sum[:]))[1:length])
}

// planted returns secrets of each kind. No two seeds share one, so that masking one release's can't cover for another's.
func (p *plot) planted(seed string) map[string]any {
	sum := sha256.Sum256([]byte(seed))
	number := 100_000_001 + crc32.ChecksumIEEE(sum[:])%80_000_000*10
	p.note(seed+" number", fmt.Sprint(number))
	return map[string]any{
		"short":  p.note(seed+" short", fmt.Sprintf("Q~%x", sum[4:6])),
		"word":   p.word(seed+" word", 16),
		"long":   "Tk" + p.word(seed+" long", 48),
		"lines":  p.word(seed+" line 1", 20) + ": [\n  " + p.word(seed+" line 2", 20) + "\n",
		"quoted": p.word(seed+" quoted 1", 9) + `"'\<&> é` + p.word(seed+" quoted 2", 9),
		"number": float64(number),
	}
}

func (p *plot) encrypt(values map[string]any) string {
	encrypted, err := secrets.Encrypt(values, []string{p.recipient})
	p.check(err)
	return string(encrypted)
}

// leaky is a release of the chart testdata/leaky with the secrets of a seed.
func (p *plot) leaky(name, seed, values string, settings ...string) files {
	dir := "environments/prod/" + name
	return files{
		dir + "/release.yaml": "chart: {path: /charts/leaky}\n" + strings.Join(settings, "\n") + "\n",
		dir + "/values.yaml":  values + "\n",
		dir + "/secrets.yaml": p.encrypt(map[string]any{"planted": p.planted(seed)}),
	}
}

var base64Run = regexp.MustCompile(`[A-Za-z0-9+/]{8,}`)

// find returns a piece of a secret that text shows, plainly or under that many layers of base64.
func (p *plot) find(text string, layers int) (seed, context string) {
	const shortLength = len("Q~0000")
	lower := []byte(text)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	for i := range lower {
		for _, length := range []int{shortLength, traceLength} {
			if seed, found := p.traces[string(lower[i:min(len(lower), i+length)])]; found {
				return seed, text[max(0, i-150):min(len(text), i+60)]
			}
		}
	}
	if layers == 0 {
		return "", ""
	}
	for _, run := range base64Run.FindAllString(text, -1) {
		for offset := range 4 {
			decoded, _ := base64.RawStdEncoding.DecodeString(run[offset:]) // it returns what precedes a fault
			if seed, _ := p.find(string(decoded), layers-1); seed != "" {
				return seed, run
			}
		}
	}
	return "", ""
}

// search fails the test, and lets it go on, if text shows a secret.
func (p *plot) search(where, text string) string {
	p.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	if seed, context := p.find(text, 2); seed != "" {
		p.Errorf("%s shows the secret %q: %q", where, seed, context)
	}
	return text
}

func (p *plot) searchFolder(dir string) (searched int) {
	p.Helper()
	p.check(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var content []byte
			content, err = os.ReadFile(path)
			p.search(path, string(content))
			searched++
		}
		return err
	}))
	return searched
}

// Whether a command gets the sops key.
const (
	withKey    = true
	withoutKey = false
)

// run searches what a command prints with debug logging, in each of the formats, which run side by side.
// It returns the output of the first.
func (p *plot) run(keyed bool, code int, line string, formats ...string) string {
	p.Helper()
	lines := []string{line}
	for _, format := range formats {
		lines = append(lines, line+" -o "+format)
	}
	results := make([]outcome, len(lines))
	var running sync.WaitGroup
	for i, line := range lines {
		cmd := p.command(p.user, binary, append(strings.Fields(line), "--log-level", "debug")...)
		if !keyed {
			cmd.Env = cmd.Env[:len(cmd.Env)-len(p.env)]
		}
		running.Go(func() { results[i] = p.try(cmd) })
	}
	running.Wait()
	for i, result := range results {
		p.search(fmt.Sprintf("kedge %s (key: %t)", lines[i], keyed), result.String())
		if result.code != code {
			p.Errorf("kedge %s: exit code %d, want %d\n%s", lines[i], result.code, code, result)
		}
	}
	return results[0].String()
}
