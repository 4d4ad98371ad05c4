package manifest

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
)

// IsRespelled reports whether live equals declared, but for quantities and durations in their canonical form.
// A controller that updates its custom resource from Go types turns 0.5 into "500m", and "1h" into "1h0m0s".
func IsRespelled(declared, live any) bool {
	switch declared := declared.(type) {
	case map[string]any:
		fields, ok := live.(map[string]any)
		return ok && maps.EqualFunc(declared, fields, IsRespelled)
	case []any:
		items, ok := live.([]any)
		return ok && slices.EqualFunc(declared, items, IsRespelled)
	}
	if reflect.DeepEqual(declared, live) {
		return true
	}
	text := fmt.Sprint(declared)
	if quantity, err := resource.ParseQuantity(text); err == nil && live == quantity.String() {
		return true
	}
	duration, err := time.ParseDuration(text)
	return err == nil && live == duration.String()
}
