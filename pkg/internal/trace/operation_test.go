package trace

import (
	"strings"
	"testing"
)

func TestOperationsSeeWhatEarlierOnesLeft(t *testing.T) {
	text := func(key, value string) *Node { return &Node{Kind: String, Key: key, Value: value} }
	object := &Node{Kind: Map, Children: []*Node{text("a", "1"), {Kind: List, Key: "list", Children: []*Node{text("", "x")}}, text("b", "2")}}
	before := object.String()
	steps := [][2]string{
		{"remove /a", `{b: "2", list: ["x"]}`},
		{"replace /b value=3", `{b: "3", list: ["x"]}`},
		{"add /list/0 value=y", `{b: "3", list: ["y", "x"]}`},
		{"copy /copy from=/list", `{b: "3", list: ["y", "x"], copy: ["y", "x"]}`},
		{"move /copy/- from=/list/0", `{b: "3", list: ["x"], copy: ["y", "x", "y"]}`},
		{"remove /copy", `{b: "3", list: ["x"]}`},
		{"add /copy value=z", `{b: "3", list: ["x"], copy: "z"}`},
		{"test /b", ""},
	}
	patch := &Node{Kind: List}
	for _, step := range steps {
		words := append(strings.Fields(step[0]), "note=")
		key, value, _ := strings.Cut(words[2], "=")
		patch.Children = append(patch.Children, &Node{Kind: Map, Children: []*Node{text("op", words[0]), text("path", words[1]), text(key, value)}})
	}
	want, done := before, 0
	for operation := range Operations(patch, object) {
		if got := operation.Object.String(); got != want {
			t.Errorf("%s sees %s, want %s", steps[done][0], got, want)
		}
		want, done = steps[done][1], done+1
	}
	if done != len(steps) || object.String() != before {
		t.Errorf("after %d operations, the snapshot is %s", done, object)
	}
}
