package cmd

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/change"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/printer"
)

// diffMany is diff for several folders, or DIR/....
func (a *app) diffMany(cmd *cobra.Command, args []string, options change.DiffOptions, format string) error {
	if options.Against == "" {
		return usageError(cmd, errors.New("many overlays need --against and a Git revision; a diff with a cluster takes one DIR"))
	}
	for _, flag := range []string{"name", "image", "images-from"} {
		if cmd.Flags().Changed(flag) {
			return usageError(cmd, fmt.Errorf("--%s is for one overlay, so name one DIR", flag))
		}
	}
	// What the overlays have to say is printed at the end, each thing once.
	env := a.readEnv()
	env.Observer = printer.NewQuietProgress(printer.New(io.Discard, a.secrets))
	overlays, review, err := change.DiffMany(cmd.Context(), env, args, options)
	if overlays == nil {
		return err
	}
	switch format {
	case "json":
		a.out.JSON(overlays)
	case "markdown":
		a.out.DiffManyMarkdown(overlays, review)
	default:
		a.out.DiffMany(overlays)
	}
	if a.log.DiffManyOutcome(overlays, review); err != nil {
		return &reportedError{err}
	}
	return nil
}
