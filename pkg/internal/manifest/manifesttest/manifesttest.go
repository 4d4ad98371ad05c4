// Package manifesttest lets tests write objects as YAML.
package manifesttest

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Object parses one object. The empty text gives nil.
func Object(tb testing.TB, text string) *unstructured.Unstructured {
	tb.Helper()
	if text == "" {
		return nil
	}
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), &object.Object); err != nil {
		tb.Fatalf("%v in:\n%s", err, text)
	}
	return object
}
