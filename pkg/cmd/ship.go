package cmd

import (
	"github.com/spf13/cobra"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/change"
)

func (a *app) shipCommand() *cobra.Command {
	var (
		options change.ShipOptions
		write   writeFlags
		all     bool
	)
	cmd := &cobra.Command{
		Use:   "ship DIR",
		Short: "Render, dry-run, diff, apply, wait, check the config in every Pod, and clean up",
		Long: `Ship takes an overlay through the whole chain, and stops at the first stage that fails: render (exit 3),
dry-run and diff (4), apply (5), rollout (6), config (7), probes (8) and cleanup (9).
Whatever the outcome, it leaves one record of what it saw and did.`,
		Example: `  # Ship an overlay
  kubectl kz ship overlays/prod

  # In a pipeline: also delete what has left the overlay, and roll Pods that hold stale config
  kubectl kz ship overlays/prod --prune --restart-stale --record record.json

  # The image that CI has built; then, elsewhere, the same one
  kubectl kz ship overlays/staging --image shop=registry.example.com/shop:1.4.2 --record staging.json
  kubectl kz ship overlays/prod --images-from staging.json

  # To each context that kz.yaml lists, in order, with a folder of records
  kubectl kz ship overlays/prod --all-contexts --record records/

  # Plain manifests
  kubectl kz ship -f manifests/

  # Write a plan for review, and later ship exactly that or nothing
  kubectl kz ship overlays/prod --dry-run --record plan.json
  kubectl kz ship overlays/prod --plan plan.json`,
		Args:              arguments(1, 1),
		ValidArgsFunction: completeDirectories,
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.Dir = args[0]; all {
				return a.shipAll(cmd, options, write)
			}
			report, err := change.Ship(cmd.Context(), a.writeEnv(write), options)
			return a.conclude(write, report, err)
		},
	}
	addShipFlags(cmd, &options, &write)
	addAllowFlag(cmd.Flags(), &options.Allow)
	a.addSummaryFlag(cmd)
	cmd.Flags().StringVar(&options.Plan, "plan", "", "Ship exactly what this record of a dry-run describes, or nothing")
	cmd.Flags().BoolVar(&options.RollbackOnFailure, "rollback-on-failure", false,
		"Return to the last good revision if apply, rollout, config or probes fail")
	addManifestFlags(cmd, &options.Source)
	addAllContextsFlag(cmd, &all)
	addImageFlags(cmd, &options.Target)
	return cmd
}

// addShipFlags adds the flags of a command that runs the whole chain.
func addShipFlags(cmd *cobra.Command, options *change.ShipOptions, write *writeFlags) {
	flags := cmd.Flags()
	flags.BoolVar(&options.DryRun, "dry-run", false, "Stop after the diff, and write nothing to the cluster")
	flags.BoolVar(&options.NoGC, "no-gc", false, "Leave old generated ConfigMaps alone")
	flags.BoolVar(&options.RestartStale, "restart-stale", false, "Roll the workloads whose Pods hold stale config, and only those")
	addOrderFlag(flags, &options.Unordered)
	addGuardFlags(flags, &options.Guards)
	addCheckFlags(flags, &options.Checks, defaultTimeout)
	addTargetFlags(flags, &options.Target)
	write.add(cmd, &options.Record)
}
