package cmd

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"
)

// offlineGrace is how long an offline command has after a signal, to stop its programs and remove its temporary files.
const offlineGrace = 200 * time.Millisecond

// execute runs the command, and reports whether it ended. One that reaches a cluster is always waited for, since it has
// a record to close and a lock to release. An offline one is left behind after a signal, wherever it is.
func execute(ctx context.Context, root *cobra.Command) (ended bool, err error) {
	done, abandon := make(chan error, 1), make(chan struct{})
	before := root.PersistentPreRun
	root.PersistentPreRun = func(cmd *cobra.Command, args []string) {
		if before(cmd, args); isOffline(cmd) {
			context.AfterFunc(ctx, func() { time.AfterFunc(offlineGrace, func() { close(abandon) }) })
		}
	}
	go func() { done <- root.ExecuteContext(ctx) }()
	select {
	case err := <-done:
		return true, err
	case <-abandon:
		return false, nil
	}
}

func isOffline(cmd *cobra.Command) bool {
	return slices.Contains([]string{"build", "check", "explain"}, cmd.Name()) || cmd.Name() == "diff" && cmd.Flags().Changed("against")
}
