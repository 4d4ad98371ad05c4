package lint

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// describeTarget spells a target as its author did.
func describeTarget(t trace.Target) string {
	var parts []string
	for _, part := range [][2]string{
		{"group", t.Group}, {"version", t.Version}, {"kind", t.Kind}, {"namespace", t.Namespace}, {"name", t.Name},
		{"labelSelector", t.LabelSelector}, {"annotationSelector", t.AnnotationSelector},
	} {
		if part[1] != "" {
			parts = append(parts, part[0]+": "+part[1])
		}
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// reportDeleted reports a target that misses only because its object was deleted. The output is then what was meant.
func (c *checker) reportDeleted(miss trace.Miss, noun string) (reported bool) {
	if len(miss.Deleted) == 0 {
		return false
	}
	judge := newJudge(miss.Target)
	for _, candidate := range miss.Deleted {
		if !slices.ContainsFunc(candidate.Names, judge.name) || !judge.labels(candidate.Root.Get("metadata", "labels")) {
			continue
		}
		if _, distance := judge.differences(candidate); distance == 0 {
			history := candidate.Object.History
			c.reportAs(record.SeverityWarning, miss.At, "remove the "+noun+", unless the object should stay",
				"the %s selects no object: %s was deleted before it, at %s", noun, candidate.Root.Ref(), history[len(history)-1].Step.At)
			return true
		}
	}
	return false
}

// nearestObject says which object a target came closest to and why it missed, or returns "" if none is close.
func nearestObject(miss trace.Miss) string {
	const tooFar = 6
	if len(miss.Among) == 0 {
		return ""
	}
	judge, best, least := newJudge(miss.Target), "", tooFar
	for _, candidate := range miss.Among {
		if reasons, distance := judge.differences(candidate); distance < least && distance > 0 {
			best, least = fmt.Sprintf("; the nearest is %s, but %s", candidate.Root.Ref(), strings.Join(reasons, ", and ")), distance
		}
	}
	return best
}

// judge holds objects against a target.
type judge struct {
	trace.Target

	group, version, kind, namespace, name func(string) bool
	labels, annotations                   func(pairs *trace.Node) bool
}

func newJudge(t trace.Target) judge {
	return judge{t, matcher(t.Group), matcher(t.Version), matcher(t.Kind), matcher(t.Namespace), matcher(t.Name), selector(t.LabelSelector), selector(t.AnnotationSelector)}
}

func matcher(pattern string) func(string) bool {
	whole, err := regexp.Compile("^(?:" + pattern + ")$")
	return func(text string) bool {
		return pattern == "" || text == pattern || err == nil && whole.MatchString(text)
	}
}

// differences returns why the target misses an object, and by how far.
func (j judge) differences(candidate trace.Candidate) (reasons []string, distance int) {
	add := func(weight int, reason string) { reasons, distance = append(reasons, reason), distance+weight }
	gvk, ref := candidate.Root.GVK(), candidate.Root.Ref()
	if !j.kind(gvk.Kind) {
		add(4, "its kind is "+gvk.Kind)
	} else if !j.group(gvk.Group) || !j.version(gvk.Version) {
		add(1, "its apiVersion is "+gvk.GroupVersion().String())
	}
	if !slices.ContainsFunc(candidate.Names, j.name) {
		add(j.nameDifference(candidate))
	}
	switch namespace := cmp.Or(ref.Namespace, "default"); {
	case j.NoNamespace && namespace != "default":
		add(1, "it is in the namespace "+namespace+", which the patch must name")
	case !j.namespace(namespace) && ref.Namespace != "":
		add(1, "it is in the namespace "+namespace)
	case !j.namespace(ref.Namespace) && !j.namespace(namespace):
		add(1, "it has no namespace at this point")
	}
	metadata := candidate.Root.Get("metadata")
	switch {
	case j.labels(metadata.Get("labels")):
	case j.labels(candidate.Root.Get("spec", "template", "metadata", "labels")):
		add(1, "only its Pods have those labels")
	default:
		add(2, "its labels are "+brief(cmp.Or(metadata.Get("labels"), &trace.Node{Kind: trace.Map})))
	}
	if !j.annotations(metadata.Get("annotations")) {
		add(2, "its annotations do not match")
	}
	return reasons, distance
}

func (j judge) nameDifference(candidate trace.Candidate) (weight int, reason string) {
	name := candidate.Root.Ref().Name
	names := candidate.Object.Names()
	if i := slices.IndexFunc(names, j.name); i > slices.Index(names, name) {
		return 1, "it gets the name " + names[i] + " only later"
	} else if i >= 0 {
		return 1, "a patch sees only its first and its current name"
	}
	if _, near := manifest.Nearest(j.Name, candidate.Names); near || strings.Contains(j.Name, name) || strings.Contains(name, j.Name) {
		return 2, "its name differs"
	}
	return 5, "its name differs"
}

func selector(text string) func(pairs *trace.Node) bool {
	parsed, err := labels.Parse(text)
	return func(pairs *trace.Node) bool { return err == nil && parsed.Matches(pairSet{pairs}) }
}

// pairSet is a map of labels or annotations, as a selector reads it.
type pairSet struct{ pairs *trace.Node }

func (s pairSet) Has(key string) bool              { return s.pairs.Get(key) != nil }
func (s pairSet) Get(key string) string            { return s.pairs.Get(key).Text() }
func (s pairSet) Lookup(key string) (string, bool) { return s.Get(key), s.Has(key) }
