package changeset

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

func TestReasonToKeep(t *testing.T) {
	const (
		ours      = "managedFields: [{manager: kz/cafe, operation: Apply}]"
		helmLabel = "labels: {app.kubernetes.io/managed-by: Helm}"
		argoLabel = "labels: {argocd.argoproj.io/instance: cafe}"
	)
	for name, test := range map[string]struct {
		metadata, want string
		onlyUnasked    bool
	}{
		"nobody's":        {},
		"the release's":   {metadata: ours},
		"edited by hand":  {metadata: "managedFields: [{manager: kubectl-edit, operation: Update}]"},
		"another release": {metadata: "managedFields: [{manager: kz/cafe, operation: Apply}, {manager: kz/bar, operation: Apply}]", want: `release "bar"`},

		"kz's mark, empty":       {metadata: "annotations: {kubectl-kz/keep: ''}", want: "kubectl-kz/keep"},
		"Argo CD's Prune=false":  {metadata: "annotations: {argocd.argoproj.io/sync-options: 'Validate=false, Prune=false'}", want: "Prune=false"},
		"Argo CD's Delete=false": {metadata: "annotations: {argocd.argoproj.io/sync-options: Delete=false}", want: "Delete=false"},
		"Argo CD's other option": {metadata: "annotations: {argocd.argoproj.io/sync-options: 'PruneLast=false,Prune=true'}"},
		"Helm's mark":            {metadata: "annotations: {helm.sh/resource-policy: ' Keep'}", want: "resource-policy"},
		"Helm's other policy":    {metadata: "annotations: {helm.sh/resource-policy: delete}"},
		"Flux's annotation":      {metadata: "annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}", want: "the annotation kustomize"},
		"Flux's label":           {metadata: "labels: {kustomize.toolkit.fluxcd.io/prune: Disabled}", want: "the label kustomize"},
		"Flux's prune enabled":   {metadata: "labels: {kustomize.toolkit.fluxcd.io/prune: enabled}"},

		"Helm's":                 {metadata: "annotations: {meta.helm.sh/release-name: x}", want: "managed by Helm"},
		"Flux's, by its manager": {metadata: "managedFields: [{manager: kustomize-controller, operation: Apply}]", want: "managed by Flux"},
		"Argo CD's":              {metadata: argoLabel + ", " + ours, want: "managed by Argo CD"},
		"a tool's label that the overlay declares": {metadata: argoLabel + `, managedFields: [{manager: kz/cafe, operation: Apply, fieldsType: FieldsV1,
			fieldsV1: {"f:metadata": {"f:labels": {"f:argocd.argoproj.io/instance": {}}}}}]`},

		"owned":                  {metadata: "ownerReferences: [{kind: Brew, name: drip}]", want: "owned by Brew/drip", onlyUnasked: true},
		"with a finalizer":       {metadata: "finalizers: [brew.test/hold]", want: "brew.test/hold", onlyUnasked: true},
		"with only Helm's label": {metadata: helmLabel, want: "Helm", onlyUnasked: true},
		"from an inflated chart": {metadata: helmLabel + ", " + ours},
	} {
		t.Run(name, func(t *testing.T) {
			var live metav1.ObjectMeta
			if err := yaml.UnmarshalStrict([]byte("{"+test.metadata+"}"), &live); err != nil {
				t.Fatal(err)
			}
			for _, unasked := range []bool{false, true} {
				want := test.want
				if test.onlyUnasked && !unasked {
					want = ""
				}
				got := Deleter{Releases: []string{"cafe"}, Unasked: unasked}.ReasonToKeep(&live)
				if (got == "") != (want == "") || !strings.Contains(got, want) {
					t.Errorf("with Unasked %t the reason is %q, want %q", unasked, got, want)
				}
			}
		})
	}
}
