package kube

import (
	"net/http"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
)

// A reply can break off at any byte. A list that ended early without an error would make a used ConfigMap look unused.
func TestAListThatBreaksOffIsReadAgainOrFails(t *testing.T) {
	pages := map[string]string{
		"":       `{"kind":"List","items":[{"metadata":{"name":"a"}},{"metadata":{"name":"b"}}],"metadata":{"continue":"second"}}`,
		"second": `{"metadata":{"continue":"third"},"items":null}`,
		"third":  `{"metadata":{},"items":[{"metadata":{"name":"c"}}]}`,
	}
	for cut := range len(pages[""]) {
		for _, breaks := range []int{minTries - 1, minTries} {
			sent := 0
			cluster, err := Connect(&rest.Config{Host: "http://127.0.0.1", Transport: roundTripper(func(request *http.Request) (*http.Response, error) {
				page := pages[request.URL.Query().Get("continue")]
				if sent++; sent <= breaks {
					page = page[:cut]
				}
				return reply(http.StatusOK, page), nil
			})}, "test", "default")
			if err != nil {
				t.Fatal(err)
			}
			var names []string
			err = cluster.List(t.Context(), Resource{}, "", func(object *unstructured.Unstructured) { names = append(names, object.GetName()) })
			if (err != nil) != (breaks == minTries) || err == nil && !slices.Equal(names, []string{"a", "b", "c"}) {
				t.Errorf("cut %d times after %d bytes: got %q and %v", breaks, cut, names, err)
			}
		}
	}
}
