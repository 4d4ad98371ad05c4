package policy

import (
	"fmt"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

func noPlainSecret(render Render) []breach {
	var breaches []breach
	for _, object := range render.Objects {
		values := len(manifest.MapAt(object.Object, "data")) + len(manifest.MapAt(object.Object, "stringData"))
		if object.Ref().GroupKind() == manifest.Secret && values > 0 {
			breaches = append(breaches, breach{
				at:      object.Source,
				message: fmt.Sprintf("%s is rendered with %s, which anyone who can build the overlay can read", object.Ref(), manifest.Count(values, "value")),
				fix:     "have the cluster supply it, for example from a SealedSecret or an ExternalSecret",
			})
		}
	}
	return breaches
}
