// Package cli is kedge's command line: one file for each command and one for
// each group of flags. Commands parse, call other packages and print.
package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"kedge/internal/render"
)

var (
	// errDifferent ends a comparing command that has printed a difference.
	errDifferent = errors.New("there is a difference")
	// errReported ends a command that has already printed why it failed.
	errReported = errors.New("the failure has been reported")
)

const comparesAnnotation = "compares"

// Main runs the process's command line and returns its exit code.
func Main() int {
	if render.IsWorker() {
		render.ServeWorker()
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	a := newApp(os.Stdout, os.Stderr)
	cmd, err := newRootCommand(a).ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if errors.Is(err, errDifferent) {
		return 1
	}
	if !errors.Is(err, errReported) {
		a.printError("", err)
	}
	if cmd.Annotations[comparesAnnotation] != "" {
		return 2
	}
	return 1
}

// comparing gives cmd the exit codes of diff(1): 1 for errDifferent and 2 for any other error.
func comparing(cmd *cobra.Command) *cobra.Command {
	cmd.Annotations = map[string]string{comparesAnnotation: "true"}
	return cmd
}

// comparisonResult is the first of the errors, or else whether there is a difference.
func comparisonResult(different bool, errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	if different {
		return errDifferent
	}
	return nil
}
