package manifest

import "testing"

func TestNearestSuggestsOnlyALikelySlip(t *testing.T) {
	choices := []string{"name", "probes", "prune", "restartStale"}
	for word, want := range map[string]string{
		"nmae": "name", "probe": "probes", "prunes": "prune", "RESTARTSTALE": "restartStale", "restart_stale": "restartStale",
		"colour": "", "": "", "n": "",
	} {
		if got, ok := Nearest(word, choices); got != want || ok != (want != "") {
			t.Errorf("Nearest(%q) = %q, %t; want %q", word, got, ok, want)
		}
	}
}
