package manifest

import "testing"

func TestIsRespelled(t *testing.T) {
	for _, test := range []struct {
		declared, live any
		want           bool
	}{
		{0.5, "500m", true},
		{int64(1), "1", true},
		{"1024Mi", "1Gi", true},
		{"1h", "1h0m0s", true},
		{[]any{map[string]any{"cpu": "1000m", "name": "a"}}, []any{map[string]any{"cpu": "1", "name": "a"}}, true},
		{"1.10", "1.1", false},
		{"1Gi", "1024Mi", false},
		{"500m", "600m", false},
		{nil, "0", false},
		{"1", map[string]any{}, false},
		{map[string]any{"on": false}, map[string]any{}, false},
	} {
		if got := IsRespelled(test.declared, test.live); got != test.want {
			t.Errorf("%v as %v: got %t", test.declared, test.live, got)
		}
	}
}
