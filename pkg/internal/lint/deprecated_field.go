package lint

import "github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"

// deprecatedField finds fields of a kustomization that have a successor.
func deprecatedField(c *checker) {
	successors := [][2]string{
		{"bases", "resources"},
		{"patchesJson6902", "patches"},
		{"patchesStrategicMerge", "patches"},
		{"commonLabels", "labels, with includeSelectors: true to keep the selectors"},
		{"vars", "replacements"},
		{"imageTags", "images"},
	}
	for _, file := range c.Files {
		if file.Role != trace.Kustomization || len(file.Documents) == 0 {
			continue
		}
		for _, successor := range successors {
			if field := file.Documents[0].Setting(successor[0]); field != nil {
				c.report(field.At, "use "+successor[1], "%s is deprecated", successor[0])
			}
		}
	}
}
