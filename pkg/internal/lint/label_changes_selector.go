package lint

import (
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// labelChangesSelector finds labels that went into a selector which already chose some Pods.
func labelChangesSelector(c *checker) {
	for _, step := range c.Steps {
		if !step.Selectors {
			continue
		}
		var changed []string
		for _, change := range step.Changes {
			if slices.ContainsFunc(trace.Diff(change.Before, change.After), func(d trace.Difference) bool { return inSelector(change.Before, d) }) {
				changed = append(changed, change.Before.Ref().String())
			}
		}
		if len(changed) > 0 {
			c.report(step.At, "use 'labels' with includeTemplates and without includeSelectors, unless the objects were first applied with these labels",
				"these labels change the selector of %s; a workload's selector cannot change after it is applied, and any other selector then picks other Pods", some(changed))
		}
	}
}

// inSelector reports whether a difference is a pair in a selector that was there and not empty.
func inSelector(before *trace.Node, difference trace.Difference) bool {
	if len(difference.Path) < 2 || trace.Equal(difference.Before, difference.After) {
		return false
	}
	pairs := difference.Path[:len(difference.Path)-1]
	switch pairs[len(pairs)-1].Key {
	case "selector":
		return len(pairs.Find(before).Fields()) > 0
	case "matchLabels":
		selector := pairs[:len(pairs)-1].Find(before)
		return len(selector.Get("matchLabels").Fields())+len(selector.Get("matchExpressions").Items()) > 0
	}
	return false
}
