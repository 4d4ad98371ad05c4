package readiness

import (
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/expression"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/settings"
)

// Rule says how to judge the objects of one kind. The zero value goes by the standard conditions.
type Rule struct {
	// Own is true for a rule of kz.yaml, and Position is then its place there.
	Own      bool
	Position manifest.Position
	// Skip means that the object is not to be judged at all.
	Skip bool
	// NoPods means that the kind is known to own no Pods.
	NoPods bool

	when, stale, ready, failed *expression.Predicate
	holds                      []hold
	revision                   revision
}

type hold struct {
	when *expression.Predicate
	note string
	// isSwitch means that it counts for a stale status too.
	isSwitch bool
}

// revision says where a Pod has its revision, and where its owner has the latest one.
type revision struct {
	PodLabel    string `json:"podLabel"`
	StatusField string `json:"statusField"`
}

// Rules finds the rule for each object, and compiles it at its first use. It is not safe for concurrent use.
type Rules struct {
	own      []settings.Health
	compiled map[*definition]*Rule
	declared []*definition
}

// NewRules takes the rules of a kz.yaml that [settings.Parse] has accepted.
func NewRules(own []settings.Health) *Rules {
	rules := &Rules{own: own, compiled: map[*definition]*Rule{}}
	for _, entry := range own {
		rules.declared = append(rules.declared, &definition{Ready: entry.Ready, Failed: entry.Failed, Pods: true})
	}
	return rules
}

// Validate reports the rules of kz.yaml whose target matches no rendered object.
func Validate(own []settings.Health, rendered []manifest.Object) error {
	var mistakes settings.Mistakes
	for _, entry := range own {
		if slices.ContainsFunc(rendered, func(object manifest.Object) bool { return entry.Target.Matches(object.Ref()) }) {
			continue
		}
		var choices []string
		for _, object := range rendered {
			choice := settings.Target{Kind: object.GetKind()}
			if entry.Target.Name != "" {
				choice.Name = object.GetName()
			}
			choices = append(choices, choice.String())
		}
		slices.Sort(choices)
		mistakes.Addf(entry.Position, "the health rule's target %s matches no rendered object; %s",
			entry.Target, settings.Suggest(entry.Target.String(), slices.Compact(choices)))
	}
	return mistakes.Err()
}

// For returns nil for a built-in kind that kz.yaml has no rule for.
func (r *Rules) For(ref manifest.Ref) *Rule {
	best := -1
	for i, entry := range r.own {
		if entry.Target.Matches(ref) && (best < 0 || specificity(entry.Target) >= specificity(r.own[best].Target)) {
			best = i
		}
	}
	if best >= 0 {
		rule := r.compile(r.declared[best])
		rule.Own, rule.Position, rule.Skip = true, r.own[best].Position, r.own[best].Skip
		return rule
	}
	if kind := ref.GroupKind(); !manifest.IsCustom(kind) && kind != manifest.APIService {
		return nil
	}
	for _, builtIn := range builtInRules() {
		if builtIn.covers(ref) {
			return r.compile(builtIn)
		}
	}
	return &Rule{}
}

// specificity ranks a name above a namespace, that above a kind, and that above a group.
func specificity(target settings.Target) int {
	rank := 0
	for _, field := range []string{target.Name, target.Namespace, target.Kind, target.Group} {
		rank = 2*rank + min(len(field), 1)
	}
	return rank
}

func (r *Rules) compile(d *definition) *Rule {
	if r.compiled[d] == nil {
		rule := &Rule{
			NoPods: !d.Pods, revision: d.Revision,
			when: mustCompile(d.When), stale: mustCompile(d.Stale), ready: mustCompile(d.Ready), failed: mustCompile(d.Failed),
		}
		for _, each := range d.Holds {
			rule.holds = append(rule.holds, hold{mustCompile(each.When), each.Note, each.Switch})
		}
		r.compiled[d] = rule
	}
	return r.compiled[d]
}

// mustCompile is for text that has compiled before: in a test, or when kz.yaml was read. It returns nil for none.
func mustCompile(text string) *expression.Predicate {
	if text == "" {
		return nil
	}
	predicate, err := expression.Compile(text, "")
	if err != nil {
		panic(fmt.Sprintf("%s %v", text, err))
	}
	return predicate
}

// isTrue is false for no expression, and for one that meets a missing field.
func isTrue(predicate *expression.Predicate, object *unstructured.Unstructured) bool {
	if predicate == nil {
		return false
	}
	result, _ := predicate.Eval(manifest.RefOf(object), object.Object)
	return result
}

func readsGeneration(predicate *expression.Predicate) bool {
	return strings.Contains(predicate.String(), "metadata.generation")
}

//go:embed rules.yaml
var rulesFile []byte

// definition is one entry of rules.yaml, which explains the fields.
type definition struct {
	Groups   []string `json:"groups"`
	Kinds    []string `json:"kinds"`
	Pods     bool     `json:"pods"`
	Revision revision `json:"revision"`
	When     string   `json:"when"`
	Stale    string   `json:"stale"`
	Ready    string   `json:"ready"`
	Failed   string   `json:"failed"`
	Holds    []struct {
		When   string `json:"when"`
		Note   string `json:"note"`
		Switch bool   `json:"switch"`
	} `json:"holds"`
}

var builtInRules = sync.OnceValue(func() []*definition {
	var all []*definition
	if err := yaml.UnmarshalStrict(rulesFile, &all); err != nil {
		panic(err)
	}
	return all
})

func (d *definition) covers(ref manifest.Ref) bool {
	return (d.Kinds == nil || slices.Contains(d.Kinds, ref.Kind)) && slices.ContainsFunc(d.Groups, func(pattern string) bool {
		matches, _ := path.Match(pattern, ref.Group)
		return matches
	})
}
