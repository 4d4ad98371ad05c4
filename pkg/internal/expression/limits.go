package expression

import (
	"errors"
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

const (
	// costLimit bounds one expression on one object. The API server gives its own expressions the same.
	costLimit = 1_000_000
	// sizeLimit bounds a value, and the pairs that one call compares. One of that size costs more than costLimit to use.
	sizeLimit  = 10 * costLimit
	depthLimit = 1000
)

// multiplying are the functions whose time or result grows with the product of their arguments' sizes.
var multiplying = []string{
	"distinct", "hasAll", "hasAny", "hasExactly", "hasOnly", "sets.contains", "sets.equivalent", "sets.intersects",
	"indexOf", "lastIndexOf", "join", "replace",
}

// limits returns the options that bound an expression. CEL counts the cost of a call only after it has returned,
// so a call that multiplies is judged before it starts.
func limits(env *cel.Env) []cel.ProgramOption {
	guard := func(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
		call, isCall := step.(interpreter.InterpretableCall)
		if !isCall || !slices.Contains(multiplying, call.Function()) {
			return step, nil
		}
		bindings, err := env.Functions()[call.Function()].Bindings()
		for _, binding := range bindings {
			if binding.Operator == call.Function() {
				return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), guarded(binding)), nil
			}
		}
		return step, err
	}
	// A value that is too deep or too large to measure counts as over the limit. By default, most objects would.
	sizes := types.NewSizeCalculator(types.SizeCalculatorMaxDepth(depthLimit), types.SizeCalculatorMaxTraversal(costLimit))
	return []cel.ProgramOption{
		cel.CostLimit(costLimit), cel.CustomDecoratorV2(guard),
		cel.MemoryLimit(sizeLimit), cel.MemoryTracking(types.MemoryTrackerSizeCalculator(sizes)),
	}
}

func guarded(function *functions.Overload) functions.FunctionOp {
	return func(args ...ref.Val) ref.Val {
		other := 1
		for _, arg := range args[1:] {
			other = max(other, sizeOf(arg))
		}
		if function.Operator == "distinct" {
			other = sizeOf(args[0])
		}
		switch {
		case sizeOf(args[0])*other > sizeLimit:
			// This is how CEL ends an evaluation. An error as the result could be dropped by || or &&.
			panic(interpreter.EvalCancelledError{Cause: interpreter.CostLimitExceeded, Message: "cost limit exceeded"})
		case len(args) == 1 && function.Unary != nil:
			return function.Unary(args[0])
		case len(args) == 2 && function.Binary != nil:
			return function.Binary(args[0], args[1])
		}
		return function.Function(args...)
	}
}

func sizeOf(value ref.Val) int {
	if sized, ok := value.(traits.Sizer); ok {
		size, _ := sized.Size().(types.Int)
		return int(size)
	}
	return 1
}

func isTooCostly(err error) bool { return errors.As(err, new(interpreter.EvalCancelledError)) }
