package render

import (
	"regexp"
	"slices"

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
	patterns, err := types.NewTargetSelectorRegex(&types.TargetSelector{Select: target.Select})
	if err != nil {
		return nil, err
	}
	rejects, err := newRejects(target.Reject)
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
		if !o.ever(patterns.Selects) || rejects.byIdentity(o) {
			continue
		}
		wanted, err := o.matchesMetadata(target.Select)
		for _, reject := range rejects.byMetadata {
			if wanted && err == nil {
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

// rejects is the reject list of a replacement's target.
type rejects struct {
	// byName has each entry under the name that it asks for, or under "" if it may take others too.
	byName     map[string][]*types.TargetSelectorRegex
	byMetadata []*types.Selector
}

func newRejects(list []*types.Selector) (rejects, error) {
	r := rejects{byName: map[string][]*types.TargetSelectorRegex{}}
	for _, reject := range list {
		patterns, err := types.NewTargetSelectorRegex(&types.TargetSelector{Select: &types.Selector{}, Reject: []*types.Selector{reject}})
		if err != nil {
			return r, err
		}
		name := ""
		if isLiteral(reject.Name) {
			name = reject.Name
		}
		if r.byName[name] = append(r.byName[name], patterns); reject.LabelSelector+reject.AnnotationSelector != "" {
			r.byMetadata = append(r.byMetadata, reject)
		}
	}
	return r, nil
}

func (r rejects) byIdentity(o *object) bool {
	return slices.ContainsFunc(append(everyName(o), ""), func(name string) bool {
		return slices.ContainsFunc(r.byName[name], func(reject *types.TargetSelectorRegex) bool { return reject.RejectsAny(o.all()) })
	})
}
