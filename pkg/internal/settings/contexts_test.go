package settings

import (
	"reflect"
	"strings"
	"testing"
)

func TestContexts(t *testing.T) {
	want := Contexts{{"canary"}, {"eu", "arn:aws:eks:us-east-1:1:cluster/us"}, {"7"}}
	for _, text := range []string{
		"contexts: [canary, [eu, 'arn:aws:eks:us-east-1:1:cluster/us'], 7]",
		"\ufeff---\r\ncontexts:\r\n- [canary]\r\n- - eu\r\n  - arn:aws:eks:us-east-1:1:cluster/us\r\n- '7'\r\n---\r\n",
	} {
		if got, err := Parse(FileName, []byte(text)); err != nil || !reflect.DeepEqual(got.Contexts, want) {
			t.Errorf("%q: got %q, %v", text, got.Contexts, err)
		}
	}
}

func TestMistakesInContexts(t *testing.T) {
	for text, want := range map[string]string{
		"contexts: prod":            "contexts must be a list",
		"contexts: []":              "contexts is empty",
		"contexts: [a, []]":         "a context's name, or a list of names",
		"contexts: [[a, [b]]]":      "a context's name, or a list of names",
		"contexts:\n- a\n- {b: c}":  "kz.yaml:3: an entry of contexts must be",
		"contexts: [a, '']":         "a context has no name",
		"contexts: [eu, [us, eu]]":  `context "eu" is listed twice`,
		"context: [canary, [a, b]]": `did you mean "contexts"`,
	} {
		if _, err := Parse(FileName, []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
