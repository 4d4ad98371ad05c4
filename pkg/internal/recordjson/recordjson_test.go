package recordjson

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

func TestWriteEqualsTheIndentedRecord(t *testing.T) {
	pod := record.Pod{Name: "a<b", Containers: []record.Container{{Name: "main"}, {Config: []record.Config{{Key: "K"}}}}}
	for _, pods := range [][]record.Pod{nil, {{}}, {pod, pod, {}}, slices.Repeat([]record.Pod{pod}, 2*podsAtATime+1)} {
		rec := record.Record{Error: "\n  \"pods\": [", Pods: pods, Problems: []record.Problem{{Missing: []record.Missing{{Pods: []string{"a"}}}}}}
		var got, want bytes.Buffer
		compact, _ := rec.MarshalJSON()
		if err := json.Indent(&want, compact, "", "  "); err != nil {
			t.Fatal(err)
		}
		if err := Write(&got, &rec); err != nil || got.String() != want.String() {
			t.Errorf("got %v and\n%s\nwant\n%s", err, &got, &want)
		}
	}
}
