package policy

import (
	"cmp"
	"fmt"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/ext"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/settings"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

const (
	assertRule = "assert"
	// costLimit bounds one expression on one object. The API server gives its own expressions the same.
	costLimit = 1_000_000
)

type assertion struct {
	settings.Assertion
	program cel.Program
}

func checkAssertions(objects []manifest.Object, declared []settings.Assertion) ([]record.Finding, error) {
	if len(declared) == 0 {
		return nil, nil
	}
	assertions, err := compile(declared)
	if err != nil {
		return nil, err
	}
	var findings []record.Finding
	for _, a := range assertions {
		for _, breach := range a.check(objects) {
			findings = append(findings, breach.of(assertRule))
		}
	}
	return findings, nil
}

func compile(declared []settings.Assertion) ([]assertion, error) {
	env, err := cel.NewEnv(cel.Variable("object", cel.MapType(cel.StringType, cel.DynType)),
		cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings(), ext.Sets(), ext.Lists(), ext.TwoVarComprehensions())
	if err != nil {
		return nil, fmt.Errorf("setting up CEL: %w", err)
	}
	var mistakes settings.Mistakes
	assertions := make([]assertion, len(declared))
	for i, a := range declared {
		assertions[i].Assertion = a
		switch tree, issues := env.Compile(a.Expr); {
		case issues.Err() != nil:
			first := issues.Errors()[0]
			mistakes.Addf(a.Position, "expr is not valid CEL at its line %d, column %d: %s; write it as in object.spec.replicas >= 3",
				max(first.Location.Line(), 1), first.Location.Column()+1, first.Message)
		case !tree.OutputType().IsAssignableType(cel.BoolType):
			mistakes.Addf(a.Position, "expr is of type %s; compare it with something, so that it is true or false", tree.OutputType())
		default:
			if assertions[i].program, err = env.Program(tree, cel.CostLimit(costLimit), cel.EvalOptions(cel.OptOptimize)); err != nil {
				mistakes.Addf(a.Position, "expr cannot run: %v; correct it", err)
			}
		}
	}
	return assertions, mistakes.Err()
}

func (a assertion) check(objects []manifest.Object) []breach {
	var breaches []breach
	matched := false
	for _, object := range objects {
		if !a.Target.Matches(object.Ref()) {
			continue
		}
		matched = true
		if message, fix := a.evaluate(object); message != "" {
			breaches = append(breaches, breach{at: a.Position, message: message, fix: fix})
		}
	}
	if !matched {
		return []breach{a.unmatched(objects)}
	}
	return breaches
}

// evaluate returns an empty message if the assertion holds.
func (a assertion) evaluate(object manifest.Object) (message, fix string) {
	expr := strings.Join(strings.Fields(a.Expr), " ")
	// Any object may hold a copy of a Secret's value, so no message quotes what the expression read.
	result, _, err := a.program.Eval(map[string]any{"object": object.Object})
	if err != nil {
		cause, fix := a.explain(err)
		return fmt.Sprintf("%s cannot be evaluated for %s: %s", expr, object.Ref(), cause), fix
	}
	switch holds, isBool := result.Value().(bool); {
	case !isBool:
		return fmt.Sprintf("%s is of type %s for %s", expr, result.Type().TypeName(), object.Ref()), "compare it with something, so that it is true or false"
	case !holds:
		return fmt.Sprintf("%s fails an assertion: %s", object.Ref(), cmp.Or(a.Message, expr)),
			fmt.Sprintf("change the object, which %s declares, or the assertion", object.Source)
	}
	return "", ""
}

// explain repeats only those of CEL's errors that quote nothing but the expression.
func (a assertion) explain(err error) (cause, fix string) {
	switch key, missing := strings.CutPrefix(err.Error(), "no such key: "); {
	case missing && strings.Contains(a.Expr, key):
		return fmt.Sprintf("it has no field %q", key), "set the field, or guard it with has()"
	case missing:
		return "it lacks a key that the expression looks up", "test for the key with 'in' first"
	case strings.Contains(err.Error(), "cost limit exceeded"):
		return fmt.Sprintf("it takes more than %d steps", costLimit), "simplify the expression, or split it into several"
	case strings.HasPrefix(err.Error(), "no such overload"):
		return "a value has another type than the expression expects", "convert it with int() or string()"
	}
	return "an index is out of range, or a value does not suit its function", "guard that part of the expression"
}

func (a assertion) unmatched(objects []manifest.Object) breach {
	sameKind := settings.Target{Kind: a.Target.Kind}
	var names []string
	for _, object := range objects {
		if ref := object.Ref(); sameKind.Matches(ref) && ref.Name != a.Target.Name {
			names = append(names, ref.Name)
		}
	}
	fix := "correct the target: its kind, name and namespace are the rendered ones"
	if a.Target.Name != "" && len(names) > 0 {
		fix = "use the rendered name; " + settings.Suggest(a.Target.Name, names)
	}
	return breach{at: a.Position, message: fmt.Sprintf("the assertion's target %s matches no object", a.Target), fix: fix}
}
