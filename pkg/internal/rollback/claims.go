package rollback

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// keepClaimSizes returns the target with each claim at least as large as it is now. The server refuses to shrink
// one, which would stop the whole rollback.
func keepClaimSizes(current, target []manifest.Object) (objects []manifest.Object, warnings []string) {
	now := byRef(current)
	for _, object := range target {
		object = cloned(object)
		if grown, ok := now[object.Ref()]; ok && object.Ref().GroupKind() == manifest.Claim {
			was, is := requests(object), requests(grown)
			if isLarger(is["storage"], was["storage"]) {
				warnings = append(warnings, fmt.Sprintf("%s stays at %v, not %v: a claim cannot shrink", object.Ref(), is["storage"], was["storage"]))
				was["storage"] = is["storage"]
			}
		}
		objects = append(objects, object)
	}
	return objects, warnings
}

func requests(claim manifest.Object) map[string]any {
	return manifest.MapAt(claim.Object, "spec", "resources", "requests")
}

func isLarger(a, b any) bool {
	first, firstErr := resource.ParseQuantity(fmt.Sprint(a))
	second, secondErr := resource.ParseQuantity(fmt.Sprint(b))
	return firstErr == nil && secondErr == nil && first.Cmp(second) > 0
}
