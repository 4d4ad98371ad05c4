package policy

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

func noClusterScoped(render Render) []breach {
	defined := map[schema.GroupKind]bool{}
	for _, object := range render.Objects {
		if spec := manifest.MapAt(object.Object, "spec"); object.Ref().GroupKind() == manifest.CRD && spec["scope"] == "Cluster" {
			defined[schema.GroupKind{Group: manifest.StringAt(spec, "group"), Kind: manifest.StringAt(spec, "names", "kind")}] = true
		}
	}
	var breaches []breach
	for _, object := range render.Objects {
		if ref := object.Ref(); defined[ref.GroupKind()] || manifest.KnownClusterScoped(ref.GroupKind()) {
			breaches = append(breaches, breach{
				at:      object.Source,
				message: ref.String() + " belongs to the whole cluster, not to a namespace",
				fix:     "move it to an overlay that the cluster's administrators ship",
			})
		}
	}
	return breaches
}
