package e2e

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

func checkJSON(ts *testscript.TestScript, negated bool, args []string) {
	if len(args) != 2 {
		ts.Fatalf("usage: json FILE EXPRESSION")
	}
	results := scenarioOf(ts).query(args[0], args[1])
	holds := len(results) > 0 && !slices.ContainsFunc(results, func(result any) bool { return result == nil || result == false })
	if holds == negated {
		text := ts.ReadFile(args[0])
		ts.Logf("[%s]\n%s", args[0], text[:min(len(text), 8000)])
		ts.Fatalf("the expression gave %v", results)
	}
}

func (s *scenario) capture(args []string) {
	value := strings.TrimSpace(s.ReadFile("stdout"))
	if len(args) == 3 {
		results := s.query(args[1], args[2])
		if len(results) != 1 || results[0] == nil {
			s.Fatalf("the expression gave %v, want one value", results)
		}
		var isText bool
		if value, isText = results[0].(string); !isText {
			encoded, err := gojq.Marshal(results[0])
			s.Check(err)
			value = string(encoded)
		}
	}
	if value == "" {
		s.Fatalf("nothing to capture")
	}
	s.Logf("%s=%s", args[0], value)
	s.Setenv(args[0], value)
}

// query runs a jq expression on a file that holds exactly one JSON document.
func (s *scenario) query(file, expression string) []any {
	var document any
	if err := json.Unmarshal([]byte(s.ReadFile(file)), &document); err != nil {
		s.Fatalf("%s is not one JSON document: %v", file, err)
	}
	if fields, _ := document.(map[string]any); fields["schema"] == record.SchemaV1 {
		if _, err := s.harness.ParseRecord([]byte(s.ReadFile(file))); err != nil {
			s.Fatalf("%s is not a valid record: %v", file, err)
		}
	}
	parsed, err := gojq.Parse(expression)
	s.Check(err)
	program, err := gojq.Compile(parsed, gojq.WithVariables([]string{"$NAMESPACE"}),
		gojq.WithEnvironLoader(func() []string { return s.variablesNamedIn(expression) }))
	s.Check(err)

	var results []any
	for run := program.Run(document, s.workspace.Namespace); ; {
		result, more := run.Next()
		if !more {
			return results
		}
		if err, failed := result.(error); failed {
			s.Fatalf("%v", err)
		}
		results = append(results, result)
	}
}

func (s *scenario) variablesNamedIn(expression string) []string {
	var variables []string
	for _, word := range regexp.MustCompile(`\w+`).FindAllString(expression, -1) {
		if value := s.Getenv(word); value != "" {
			variables = append(variables, word+"="+value)
		}
	}
	return variables
}

func (s *scenario) replace(args []string) {
	text := s.ReadFile(args[0])
	from, to := strings.ReplaceAll(args[1], `\n`, "\n"), strings.ReplaceAll(args[2], `\n`, "\n")
	if !strings.Contains(text, from) {
		s.Fatalf("%s does not hold %q", args[0], from)
	}
	s.Check(os.WriteFile(s.MkAbs(args[0]), []byte(strings.ReplaceAll(text, from, to)), 0o600))
}

func (s *scenario) copyDir(args []string) {
	s.Check(os.RemoveAll(s.MkAbs(args[1])))
	s.Check(os.CopyFS(s.MkAbs(args[1]), os.DirFS(s.MkAbs(args[0]))))
}
