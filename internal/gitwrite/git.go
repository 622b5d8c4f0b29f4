package gitwrite

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"kedge/internal/failure"
)

// git runs the git program in a repository.
type git struct {
	dir string
	env []string
}

// run returns git's output without the final line break. An error has what git said.
func (g git) run(ctx context.Context, input []byte, args ...string) (string, error) {
	output, err := g.raw(ctx, input, args...)
	return strings.TrimSuffix(string(output), "\n"), err
}

func (g git) raw(ctx context.Context, input []byte, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	// On an interrupt git removes its lock files; killed, it can't.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	var said bytes.Buffer
	cmd.Dir, cmd.Stdin, cmd.Stderr = g.dir, bytes.NewReader(input), &said
	cmd.Env = append(append(os.Environ(), "GIT_OPTIONAL_LOCKS=0"), g.env...)
	output, err := cmd.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, failure.New(failure.Source, "committing as you needs the git program, which is not on PATH")
	case err != nil && said.Len() > 0:
		return nil, failure.New(failure.Source, "git %s: %s", args[0], withoutAdvice(said.String()))
	case err != nil:
		return nil, fmt.Errorf("git %s: %w", args[0], err)
	}
	return output, nil
}

// withoutAdvice drops git's hints, which are about commands that the user didn't type.
func withoutAdvice(said string) string {
	var lines []string
	for line := range strings.Lines(said) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "hint:") {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n  ")
}

// store puts the draft's objects into the repository, where no branch leads to them yet.
func (g git) store(ctx context.Context, d *draft) error {
	pack, err := d.pack()
	if err == nil {
		_, err = g.run(ctx, pack, "unpack-objects", "-q")
	}
	return err
}
