package record_test

import (
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// The samples were written by the first version of kz. Every later version must open them, so they never change.
func sample(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/v1-" + name + ".json")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestV1SamplesOpenAndLoseNothing(t *testing.T) {
	for _, name := range []string{"succeeded", "failed"} {
		text := sample(t, name)
		rec, err := record.Parse([]byte(text))
		if err != nil || string(rec.Outcome) != name {
			t.Fatalf("%s: got %v, %v", name, rec, err)
		}
		var before, after any
		encoded, err := json.Marshal(rec)
		if err != nil || json.Unmarshal([]byte(text), &before) != nil || json.Unmarshal(encoded, &after) != nil || !reflect.DeepEqual(before, after) {
			t.Errorf("%s came back as %s (%v)", name, encoded, err)
		}
	}
}

func TestParse(t *testing.T) {
	good, bad := sample(t, "succeeded"), sample(t, "failed")
	edit := func(text, from, to string) string {
		if !strings.Contains(text, from) {
			t.Fatalf("the sample lacks %s", from)
		}
		return strings.Replace(text, from, to, 1)
	}
	for name, test := range map[string]struct{ text, want string }{
		"BOM and CRLF":       {"\uFEFF" + strings.ReplaceAll(good, "\n", "\r\n"), ""},
		"a later field":      {edit(good, "{", `{"later": [1],`), ""},
		"empty":              {" \n", "it is empty"},
		"YAML":               {"kind: Pod\n", "not valid JSON at line 1"},
		"other JSON":         {`[1]`, "not a kz record"},
		"text after the end": {good + "{}", "not valid JSON"},
		"newer":              {`{"schema": "kz.record/v2", "stages": 3}`, "upgrade kz"},
		"a wrong type":       {edit(good, `"exitCode": 0`, `"exitCode": "0"`), "exitCode cannot be a JSON string (line"},
		"a lost list":        {edit(good, `"stages"`, `"phases"`), "stages is missing"},
		"an unknown verdict": {edit(good, `"verdict": "current"`, `"verdict": "fine"`), `cannot be "fine"`},
		"a whitewash":        {edit(bad, `"outcome": "failed"`, `"outcome": "succeeded"`), "says succeeded, yet its exit code is"},
		"a hidden failure":   {edit(good, `"status": "passed"`, `"status": "failed"`), `the stage "render" did not pass`},
	} {
		_, err := record.Parse([]byte(test.text))
		if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
	}
}

func TestARecordCutOffAnywhereSaysSo(t *testing.T) {
	text := strings.TrimSpace(sample(t, "failed"))
	rapid.Check(t, func(t *rapid.T) {
		_, err := record.Parse([]byte(text[:rapid.IntRange(1, len(text)-1).Draw(t, "length")]))
		if err == nil || !strings.Contains(err.Error(), "cut off") {
			t.Fatalf("got %v", err)
		}
	})
}

func TestListsAreNeverNull(t *testing.T) {
	rec := record.Record{Objects: []record.Object{{}}, Pods: []record.Pod{{}, {Containers: []record.Container{{}}}}}
	if encoded, err := json.Marshal(rec); err != nil || strings.Contains(string(encoded), "null") {
		t.Errorf("got %s, %v", encoded, err)
	}
}
