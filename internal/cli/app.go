package cli

import (
	"fmt"
	"io"
	"log/slog"
	"os"

	"golang.org/x/term"

	"kedge/internal/failure"
	"kedge/internal/mask"
)

// app is what all commands share.
type app struct {
	masker *mask.Masker
	// log is masked, writes to standard error and is set before a command runs.
	log *slog.Logger
	// stdout takes results and stderr progress. Both mask each Write by itself,
	// so write whole messages, or use an output, which collects them first.
	stdout, stderr *stream
}

func newApp(stdout, stderr *os.File) *app {
	masker := mask.New()
	return &app{masker: masker, stdout: &stream{stdout, masker}, stderr: &stream{stderr, masker}}
}

// printError writes each failure in err to standard error, after the target if there is one.
func (a *app) printError(target string, err error) {
	a.stderr.printf("%s\n", failure.Describe(target, err))
}

// warn tells a person of something that doesn't stop the command. The agent logs instead.
func (a *app) warn(format string, args ...any) {
	a.stderr.printf("warning: "+format+"\n", args...)
}

// stream is a standard stream that masks what it is given.
type stream struct {
	file   *os.File
	masker *mask.Masker
}

func (s *stream) Write(text []byte) (int, error) { return s.WriteString(string(text)) }

func (s *stream) WriteString(text string) (int, error) {
	if _, err := io.WriteString(s.file, s.masker.Text(text)); err != nil {
		return 0, err
	}
	return len(text), nil
}

// printf is for messages whose loss changes nothing.
func (s *stream) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(s, format, args...)
}

func (s *stream) isTerminal() bool { return term.IsTerminal(int(s.file.Fd())) }
