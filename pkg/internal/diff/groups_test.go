package diff

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// updated takes the path, the old value and the new value of each field.
func updated(name string, fields ...string) record.Object {
	object := record.Object{Action: record.Update, Kind: "Deployment", Name: name}
	for field := range slices.Chunk(fields, 3) {
		object.Changes = append(object.Changes, record.Change{Path: field[0], From: field[1], To: field[2]})
	}
	return object
}

func regenerated(was, is string) []record.Object {
	config := updated(is, "data.MODE", "one", "two")
	config.Action, config.Kind, config.Supersedes = record.Create, "ConfigMap", was
	return []record.Object{config, updated("web", "ref", was, is)}
}

func TestEqualChangesAreShownOnce(t *testing.T) {
	pruned := func(name string) record.Object {
		return record.Object{Action: record.Prune, Kind: "Service", Name: name}
	}
	for name, c := range map[string]struct {
		a, b []record.Object
		want string
	}{
		"under different names": {
			[]record.Object{updated("a-web", "x", "1", "2")}, []record.Object{updated("b-web", "x", "1", "2")},
			"[a b] {update [Deployment/a-web Deployment/b-web] x:1>2}",
		},
		"beside a change that only one has": {
			[]record.Object{updated("web", "x", "1", "2", "y", "3", "4", "z", "", "5")}, []record.Object{updated("web", "x", "1", "2", "z", "", "5")},
			"[a b] {update [Deployment/web] x:1>2 z:>5} [a] {update [Deployment/web] y:3>4}",
		},
		"with different hashes": {
			regenerated("app-2222222222", "app-4444444444"), regenerated("app-5555555555", "app-6666666666"),
			"[a b] {create [ConfigMap/app-*] data.MODE:one>two} {update [Deployment/web] ref:app-*>app-*}",
		},
		"not with values that only look like hashes": {
			[]record.Object{updated("web", "tag", "v-2222222222", "v-4444444444")}, []record.Object{updated("web", "tag", "v-2222222222", "v-5555555555")},
			"[a] {update [Deployment/web] tag:v-2222222222>v-4444444444} [b] {update [Deployment/web] tag:v-2222222222>v-5555555555}",
		},
		"not from different values": {
			[]record.Object{updated("web", "x", "1", "3")}, []record.Object{updated("web", "x", "2", "3")},
			"[a] {update [Deployment/web] x:1>3} [b] {update [Deployment/web] x:2>3}",
		},
		"by name where there is no field": {
			[]record.Object{pruned("old"), pruned("older"), {Action: record.Unchanged}}, []record.Object{pruned("old")},
			"[a b] {prune [Service/old]} [a] {prune [Service/older]}",
		},
	} {
		overlays := Overlays{Affected: []Overlay{{Dir: "a", Record: &record.Record{Objects: c.a}}, {Dir: "b", Record: &record.Record{Objects: c.b}}}}
		var parts []string
		for _, group := range overlays.Groups() {
			parts = append(parts, fmt.Sprint(group.Dirs))
			for _, shared := range group.Changes {
				words := []string{fmt.Sprintf("{%s %v", shared.Action, shared.Objects)}
				for _, change := range shared.Changes {
					words = append(words, fmt.Sprintf("%s:%s>%s", change.Path, change.From, change.To))
				}
				parts = append(parts, strings.Join(words, " ")+"}")
			}
		}
		if got := strings.Join(parts, " "); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}
