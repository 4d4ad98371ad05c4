package policy

import (
	"fmt"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

func noPlainSecret(render Render) []breach {
	encrypted := map[string]bool{}
	for _, file := range render.Files {
		encrypted[file.Name] = file.Encryption != trace.Plain
	}
	var breaches []breach
	for i, object := range render.Objects {
		ref := object.Ref()
		if ref.GroupKind() != manifest.Secret {
			continue
		}
		plain := len(manifest.MapAt(object.Object, "data")) + len(manifest.MapAt(object.Object, "stringData"))
		if render.Traced != nil {
			for _, value := range slices.Concat(render.Traced[i].Root.Get("data").Fields(), render.Traced[i].Root.Get("stringData").Fields()) {
				if encrypted[value.At.File] {
					plain--
				}
			}
		}
		if plain > 0 {
			breaches = append(breaches, breach{
				at:      object.Source,
				message: fmt.Sprintf("%s is rendered with %s, which anyone who can build the overlay can read", ref, manifest.Count(plain, "value")),
				fix:     "encrypt its file with SOPS, or have the cluster supply it, for example from a SealedSecret or an ExternalSecret",
			})
		}
	}
	return breaches
}
