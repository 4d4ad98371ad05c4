package render

import (
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/kustomize/api/types"
)

// index files objects under terms. An object stays under a term that it has lost, so each that is found must be checked.
type index[Term comparable] map[Term]map[*object]bool

func (x index[Term]) file(o *object, terms ...Term) {
	for _, term := range terms {
		if x[term] == nil {
			x[term] = map[*object]bool{}
		}
		x[term][o] = true
	}
}

// find returns the objects under any of some terms, in order.
func (x index[Term]) find(terms ...Term) []*object {
	var found []*object
	for _, term := range terms {
		for o := range x[term] {
			if !o.deleted {
				found = append(found, o)
			}
		}
	}
	return inOrder(found)
}

// trait is something that a target can ask of an object, such as its kind or one label.
type trait struct{ field, key, value string }

func (s *set) traitsOf(o *object) (traits []trait) {
	for _, id := range o.all() {
		for _, length := range s.prefixes {
			traits = append(traits, trait{field: "name starts", value: id.Name[:min(length, len(id.Name))]})
		}
		traits = append(traits, trait{field: "name", value: id.Name}, trait{field: "kind", value: id.Kind},
			trait{field: "namespace", value: id.Namespace}, trait{field: "namespace", value: id.EffectiveNamespace()})
	}
	for field, pairs := range map[string]map[string]string{"labels": o.res.GetLabels(), "annotations": o.res.GetAnnotations()} {
		for key, value := range pairs {
			traits = append(traits, trait{field, key, value}, trait{field: field + " has", key: key})
		}
	}
	return traits
}

// demandsOf returns some lists of traits. An object that the target selects has one trait of each.
func demandsOf(target *types.Selector) (demands [][]trait) {
	for field, selector := range map[string]string{"labels": target.LabelSelector, "annotations": target.AnnotationSelector} {
		requirements, err := labels.ParseToRequirements(selector)
		if err != nil {
			return nil // The library reports it, if an object gets that far.
		}
		for _, r := range requirements {
			var traits []trait
			switch r.Operator() {
			case selection.Equals, selection.DoubleEquals, selection.In:
				for _, value := range r.ValuesUnsorted() {
					traits = append(traits, trait{field, r.Key(), value})
				}
			case selection.Exists:
				traits = []trait{{field: field + " has", key: r.Key()}}
			default:
				continue
			}
			demands = append(demands, traits)
		}
	}
	for field, pattern := range map[string]string{"name": target.Name, "kind": target.Kind, "namespace": target.Namespace} {
		if isLiteral(pattern) {
			demands = append(demands, []trait{{field: field, value: pattern}})
		}
	}
	return demands
}

// literalPrefix returns the text that each name starts with that a pattern matches.
func literalPrefix(pattern string) string {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return ""
	}
	prefix, _ := compiled.LiteralPrefix()
	return prefix
}

// mayMatch returns at least the objects that a target selects, in order.
func (s *set) mayMatch(target *types.Selector) []*object {
	// Few layers have so many targets that an index of all traits pays.
	const few = 16
	if isLiteral(target.Name) && len(s.byName[target.Name]) <= few {
		return s.named(target.Name, func(*object) bool { return true })
	}
	if s.searches++; s.searches <= few {
		return s.all()
	}
	demands := demandsOf(target)
	if prefix := literalPrefix(target.Name); prefix != "" && !isLiteral(target.Name) {
		if !slices.Contains(s.prefixes, len(prefix)) {
			s.prefixes, s.byTrait = append(s.prefixes, len(prefix)), nil
		}
		demands = append(demands, []trait{{field: "name starts", value: prefix}})
	}
	if len(demands) == 0 {
		return s.all()
	}
	if s.byTrait == nil {
		s.byTrait = index[trait]{}
		for _, o := range s.all() {
			s.refile(o)
		}
	}
	count := func(traits []trait) (count int) {
		for _, t := range traits {
			count += len(s.byTrait[t])
		}
		return count
	}
	return s.byTrait.find(slices.MinFunc(demands, func(a, b []trait) int { return count(a) - count(b) })...)
}

// refile is called for each object that is added or may have changed.
func (s *set) refile(o *object) {
	if s.byTrait != nil {
		s.byTrait.file(o, s.traitsOf(o)...)
	}
}
