package expression

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

func TestOnlyCostlyExpressionsAreStopped(t *testing.T) {
	object := map[string]any{"text": strings.Repeat("some text ", 100_000), "list": []any{"a", "b", "a"}}
	for range 30 {
		object["deep"] = []any{map[string]any{"deep": object["deep"], "wide": slices.Repeat([]any{"x"}, 1000)}}
	}
	for text, costly := range map[string]bool{
		`object.list.distinct() == ["a", "b"] && object.list.join("-").replace("a", "c", 1).lastIndexOf("a") == 4`:  false,
		`sets.contains(object.list, ["a"]) && object.list.hasAny(["b"]) && object.list.join().indexOf("a", 1) == 2`: false,
		`object.deep.all(item, has(item.deep)) && object.?deep.orValue([]).size() == 1`:                             false,
		`!object.text.contains("other") && object.text.indexOf("text") == 5`:                                        false,

		`lists.range(100000).distinct().size() > 0 || true`:                true,
		`sets.equivalent(lists.range(100000), lists.range(100000))`:        true,
		`object.text.replace("", object.text) != ""`:                       true,
		`lists.range(1000).map(i, "").join(object.text) != ""`:             true,
		`lists.range(2000).all(a, lists.range(2000).all(b, a + b >= 0))`:   true,
		`[[1]]` + strings.Repeat(".map(l, l + l)", 40) + `.all(l, 2 in l)`: true,
		`[1]` + strings.Repeat(".map(l, [l, l])", 40) + `.all(l, l == l)`:  true,
	} {
		predicate, err := Compile(text, "")
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if holds, err := predicate.Eval(manifest.Ref{}, object); costly && (err == nil || !err.TooCostly) || !costly && !holds {
			t.Errorf("%s: got %t and %v", text, holds, err)
		}
	}
}
