package cmd

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/change"
)

func (a *app) diffCommand() *cobra.Command {
	var (
		options change.DiffOptions
		format  string
	)
	cmd := &cobra.Command{
		Use:   "diff DIR",
		Short: "Show what shipping an overlay would change, with its risks",
		Long: `Diff dry-runs the overlay on the server and compares the result with the live objects. It writes nothing, and
masks Secret values. It exits 0 for no difference and 1 for a difference; any other code is a failure.
KUBECTL_EXTERNAL_DIFF names another program to show the difference with.`,
		Example: `  kubectl kz diff overlays/prod

  # What this branch does to the rendered output, for a pull request. It needs no cluster
  kubectl kz diff overlays/prod --against origin/main -o markdown

  # As a golden-file test
  kubectl kz diff overlays/prod --against golden/prod.yaml`,
		Args:              arguments(1, 1),
		ValidArgsFunction: completeDirectories,
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Dir = args[0]
			difference, err := change.Diff(cmd.Context(), a.readEnv(), options)
			if difference != nil {
				if printErr := a.printDiff(cmd.Context(), difference, format); printErr != nil {
					return printErr
				}
			}
			return err
		},
	}
	addOutputFlag(cmd, &format, "json", "markdown")
	cmd.Flags().StringVar(&options.Against, "against", "", "Compare with this Git revision, overlay directory or rendered file, not with a cluster")
	addGuardFlags(cmd.Flags(), &options.Guards)
	addAllowFlag(cmd.Flags(), &options.Allow)
	addTargetFlags(cmd.Flags(), &options.Target)
	addOrderFlag(cmd.Flags(), &options.Unordered)
	addManifestFlags(cmd, &options.Source)
	addImageFlags(cmd, &options.Target)
	cmd.MarkFlagsMutuallyExclusive("against", "keep-images")
	return cmd
}

func (a *app) printDiff(ctx context.Context, difference *change.Difference, format string) error {
	switch external := os.Getenv(externalDiffVariable); {
	case format == "json":
		a.out.JSON(difference.Record)
	case format == "markdown":
		a.out.DiffMarkdown(difference.Record)
	case strings.TrimSpace(external) != "" && len(difference.Versions) > 0:
		if err := a.runExternalDiff(ctx, external, difference.Versions); err != nil {
			return err
		}
		a.log.Impact(difference.Record)
	default:
		a.out.Diff(difference.Record)
	}
	return nil
}
