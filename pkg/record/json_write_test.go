package record

import (
	"bytes"
	"encoding/json"
	"testing"
)

func TestWriteJSONEqualsTheIndentedRecord(t *testing.T) {
	pod := Pod{Name: "a<b", Containers: []Container{{Name: "main"}, {Config: []Config{{Key: "K"}}}}}
	for _, pods := range [][]Pod{nil, {{}}, {pod, pod, {}}} {
		rec := Record{Error: "\n  \"pods\": [", Pods: pods, Problems: []Problem{{Missing: []Missing{{Pods: []string{"a"}}}}}}
		var got, want bytes.Buffer
		compact, _ := rec.MarshalJSON()
		if err := json.Indent(&want, compact, "", "  "); err != nil {
			t.Fatal(err)
		}
		if err := rec.WriteJSON(&got); err != nil || got.String() != want.String() {
			t.Errorf("got %v and\n%s\nwant\n%s", err, &got, &want)
		}
	}
}
