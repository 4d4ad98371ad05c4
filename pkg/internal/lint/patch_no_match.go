package lint

import "github.com/kubectl-kz/kubectl-kz/pkg/record"

// patchNoMatch finds patches that select no object. A Component serves many trees, so there it only warns.
func patchNoMatch(c *checker) {
	for _, step := range c.Steps {
		if !step.Directive.IsPatch() {
			continue
		}
		severity := record.SeverityError
		if step.Layer.Component {
			severity = record.SeverityWarning
		}
		for _, miss := range step.Misses {
			if !step.Failed && c.reportDeleted(miss, "patch") {
				continue
			}
			c.reportAs(severity, miss.At, "use the name that the object has when the patch runs, or remove the patch",
				"the patch selects no object: nothing matches %s%s", describeTarget(miss.Target), nearestObject(miss))
		}
	}
}
