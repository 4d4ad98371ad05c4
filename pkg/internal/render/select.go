package render

import (
	"regexp"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/kustomize/api/types"
)

func isLiteral(pattern string) bool { return pattern != "" && regexp.QuoteMeta(pattern) == pattern }

// selected returns the objects that a patch's target selects. It sees the first and the current name.
func (s *set) selected(target *types.Selector) ([]*object, error) {
	patterns, err := types.NewSelectorRegex(target)
	if err != nil {
		return nil, err
	}
	var found []*object
	for _, o := range s.mayMatch(target) {
		first := o.first()
		if !patterns.MatchGvk(o.id.Gvk) || !patterns.MatchName(first.Name) && !patterns.MatchName(o.id.Name) ||
			!patterns.MatchNamespace(first.EffectiveNamespace()) && !patterns.MatchNamespace(o.id.EffectiveNamespace()) {
			continue
		}
		if matches, err := o.matchesMetadata(target); err != nil {
			return nil, err
		} else if matches {
			found = append(found, o)
		}
	}
	return found, nil
}

func (o *object) matchesMetadata(target *types.Selector) (matches bool, err error) {
	if matches = true; target.LabelSelector != "" {
		matches, err = o.res.MatchesLabelSelector(target.LabelSelector)
	}
	if matches && target.AnnotationSelector != "" {
		matches, err = o.res.MatchesAnnotationSelector(target.AnnotationSelector)
	}
	return matches, err
}

// replaced returns the objects that a replacement's target selects. It sees every name that they have had.
func (s *set) replaced(target *types.TargetSelector) ([]*object, error) {
	patterns, err := types.NewTargetSelectorRegex(target)
	if err != nil {
		return nil, err
	}
	// kustomize reads these even if no name matches.
	for _, selector := range []string{target.Select.LabelSelector, target.Select.AnnotationSelector} {
		if _, err := labels.Parse(selector); err != nil {
			return nil, err
		}
	}
	var found []*object
	for _, o := range s.mayMatch(target.Select) {
		if !o.ever(patterns.Selects) || patterns.RejectsAny(o.all()) {
			continue
		}
		wanted, err := o.matchesMetadata(target.Select)
		for _, reject := range target.Reject {
			if wanted && err == nil && reject.LabelSelector+reject.AnnotationSelector != "" {
				var rejected bool
				rejected, err = o.matchesMetadata(reject)
				wanted = !rejected
			}
		}
		if err != nil {
			return nil, err
		} else if wanted {
			found = append(found, o)
		}
	}
	return found, nil
}
