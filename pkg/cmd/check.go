package cmd

import (
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/change"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/overlay"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/settings"
)

func (a *app) checkCommand() *cobra.Command {
	var (
		options overlay.Source
		format  string
		strict  bool
	)
	cmd := &cobra.Command{
		Use:   "check DIR...",
		Short: "Check overlays against the rules, policies and assertions, with no cluster",
		Long: `Check renders each overlay and reports what its directives did not do, and which policies and assertions of its
kz.yaml it breaks. It exits 3 if an overlay does not render, or has an error finding that is not allowed.`,
		Example: `  kubectl kz check overlays/*

  # In a GitHub workflow, with each finding shown at its line
  kubectl kz check overlays/* --strict --policy image-digest -o github`,
		Args:              arguments(1, math.MaxInt),
		ValidArgsFunction: completeDirectories,
		RunE: func(cmd *cobra.Command, dirs []string) error {
			options.Build.Keyless = true
			review, err := change.Check(cmd.Context(), dirs, options, strict, a.secrets)
			if review == nil {
				return err
			}
			switch format {
			case "json":
				a.out.JSON(review)
			case "sarif":
				a.out.ReviewSARIF(review, version)
			case "github":
				a.out.ReviewGitHub(review)
			default:
				a.out.Review(review, len(dirs))
			}
			if err != nil {
				return &reportedError{err}
			}
			return nil
		},
	}
	addOutputFlag(cmd, &format, "json", "sarif", "github")
	cmd.Flags().BoolVar(&strict, "strict", false, "Fail on warnings too")
	cmd.Flags().StringSliceVar(&options.Policies, "policy", nil, "Also hold the objects to this policy: "+strings.Join(settings.PolicyNames, ", "))
	cmd.Flags().StringSliceVar(&options.Allow, "allow", nil, "Let this rule's findings through")
	addBuildFlags(cmd.Flags(), &options.Build)
	addOrderFlag(cmd.Flags(), &options.Unordered)
	addManifestFlags(cmd, &options)
	return cmd
}
