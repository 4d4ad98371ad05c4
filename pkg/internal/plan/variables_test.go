package plan

import (
	"reflect"
	"strings"
	"testing"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest/manifesttest"
)

func TestFillVariables(t *testing.T) {
	for name, test := range map[string]struct{ declared, live, want, filled string }{
		"a value takes the live one, and its neighbour does not": {
			`data: {a: "x.${A}", b: two}`, `data: {a: x.north, b: one}`, `data: {a: x.north, b: two}`, "data.a",
		},
		"the live value may be a number":    {`spec: {replicas: "${N:=2}"}`, `spec: {replicas: 3}`, `spec: {replicas: 3}`, "spec.replicas"},
		"an empty variable leaves no field": {`spec: {a: "${A}", b: c}`, `spec: {b: c}`, `spec: {b: c}`, "spec.a"},
		"a script that is live as declared": {`data: {run: "echo ${HOME}"}`, `data: {run: "echo ${HOME}"}`, `data: {run: "echo ${HOME}"}`, ""},
		"other dollars are no variables":    {`data: {a: "$A $(B) ${1}"}`, `data: {a: old}`, `data: {a: "$A $(B) ${1}"}`, ""},
		"a key with a variable stands for the undeclared keys": {
			`data: {"${A}.conf": x, b: two}`, `data: {north.conf: x, b: one}`, `data: {north.conf: x, b: two}`, "data.${A}.conf",
		},
		"a named item is found wherever it is": {
			`env: [{name: A, value: "${A}"}]`, `env: [{name: B, value: b}, {name: A, value: a}]`, `env: [{name: A, value: a}]`, "env[0].value",
		},
		"an item that is not live stays drift": {
			`env: [{name: A, value: "${A}"}]`, `env: [{name: B, value: b}]`, `env: [{name: A, value: "${A}"}]`, "",
		},
		"other items go by their place": {`args: [run, "--zone=${Z}"]`, `args: [walk, --zone=north]`, `args: [run, --zone=north]`, "args[1]"},
		"a Secret's value is decoded first": {
			`apiVersion: v1, kind: Secret, data: {a: JHtBfQ==, b: YQ==}`, `apiVersion: v1, kind: Secret, data: {a: eA==, b: eA==}`,
			`apiVersion: v1, kind: Secret, data: {a: eA==, b: YQ==}`, "data.a",
		},
	} {
		t.Run(name, func(t *testing.T) {
			kind := "kind: Thing, "
			if strings.Contains(test.declared, "kind:") {
				kind = ""
			}
			declared := manifesttest.Object(t, "{"+kind+test.declared+"}")
			filled := fillVariables(declared, manifesttest.Object(t, "{"+kind+test.live+"}"))
			if want := manifesttest.Object(t, "{"+kind+test.want+"}"); !reflect.DeepEqual(declared.Object, want.Object) {
				t.Errorf("declared %v, want %v", declared.Object, want.Object)
			}
			if got := strings.Join(filled, " "); got != test.filled {
				t.Errorf("filled %q, want %q", got, test.filled)
			}
		})
	}
}
