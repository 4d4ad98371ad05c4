package cmd

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/change"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Whoever asks what is wrong now does not want to sit out a whole rollout.
const verifyTimeout = 30 * time.Second

func (a *app) verifyCommand() *cobra.Command {
	var (
		options change.VerifyOptions
		format  string
	)
	cmd := &cobra.Command{
		Use:   "verify DIR",
		Short: "Name the first layer at which the cluster is not what the overlay says",
		Long: `Verify answers "why is production not what Git says?". It exits 1 if the live objects have drifted, and names
the field, who set it and when; 6 if a rollout is not complete; 7 if a Pod holds stale config; 8 if a probe fails.
It writes nothing, except that --debug-image adds an ephemeral container to each Pod that needs one.`,
		Example: `  kubectl kz verify overlays/prod

  # For a monitor
  kubectl kz verify overlays/prod -o json | jq .failedStage`,
		Args:              arguments(1, 1),
		ValidArgsFunction: completeDirectories,
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Dir = args[0]
			report, err := change.Verify(cmd.Context(), a.readEnv(), options)
			switch {
			case report == nil:
			case format == "json":
				a.out.JSON(report.Record)
			case report.Record.Outcome == record.Succeeded || report.Record.FailedStage != "":
				a.out.Layers(report.Record)
			}
			return err
		},
	}
	addOutputFlag(cmd, &format, "json")
	addCheckFlags(cmd.Flags(), &options.Checks, verifyTimeout)
	cmd.Flags().BoolVar(&options.RestartStale, "restart-stale", false, "Accepted so that verify can share ship's flags; it restarts nothing")
	addAllowFlag(cmd.Flags(), &options.Allow)
	addTargetFlags(cmd.Flags(), &options.Target)
	addManifestFlags(cmd, &options.Source)
	return cmd
}
