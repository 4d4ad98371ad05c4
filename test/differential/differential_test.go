package differential

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kubectl-kz/kubectl-kz/pkg/record"
	"github.com/kubectl-kz/kubectl-kz/test/harness"
)

var (
	historyCount = flag.Uint64("histories", sampleSize, "how many histories to play")
	firstSeed    = flag.Uint64("seed", 0, "the number of the first history")
)

const (
	sampleSize = 53
	// batchSize is how many histories share two releases, one forced and one not.
	batchSize = 250
)

func TestMain(m *testing.M) { harness.Main(m, 2) }

// tally shows that the histories reach what they are meant to test.
type tally struct{ steps, updates, conflicts, kept, differences atomic.Int64 }

func TestShipEndsWhereKubectlApplyDoes(t *testing.T) {
	h := harness.New(t)
	definitions, err := os.ReadFile("testdata/crd.yaml")
	harness.Must(t, err)
	owner := newSide(t, h, "kinds")
	group := owner.Namespace + ".kz.test"
	crds := owner.writeFile("crd.yaml", strings.ReplaceAll(string(definitions), "$GROUP", group))
	owner.mustRun("kubectl", "create", "-f", crds)
	owner.mustRun("kubectl", "wait", "--for", "condition=Established", "-f", crds)

	var total tally
	t.Cleanup(func() { // The parallel subtests have ended by then.
		updates, conflicts, kept := total.updates.Load(), total.conflicts.Load(), total.kept.Load()
		t.Logf("%d histories, %d steps: %d updates, %d conflicts, %d kept fields, %d differences",
			len(seeds()), total.steps.Load(), updates, conflicts, kept, total.differences.Load())
		if *historyCount >= sampleSize && min(updates, conflicts, kept) == 0 {
			t.Error("the histories lack updates, conflicts or kept fields")
		}
	})
	all := kinds(group)
	for batch := range slices.Chunk(seeds(), batchSize) {
		byForce := map[bool][]*play{}
		for _, seed := range batch {
			p := &play{history: newHistory(seed, all), claims: map[string]claim{}}
			byForce[p.forced] = append(byForce[p.forced], p)
		}
		for forced, plays := range byForce {
			t.Run(fmt.Sprintf("from=%d,forced=%t", batch[0], forced), func(t *testing.T) {
				t.Parallel()
				m := &match{t: t, kubectl: newSide(t, h, "by-kubectl"), kz: newSide(t, h, "by-kz"), kinds: all, plays: plays, tally: &total}
				if forced {
					m.flags = []string{"--force-conflicts"}
				}
				m.createEarlierVersions()
				for step := range versionCount {
					m.playStep(step)
				}
			})
		}
	}
}

// seeds returns the histories to play. The sample includes those that once found a fault.
func seeds() []uint64 {
	var all []uint64
	for n := range *historyCount {
		all = append(all, *firstSeed+n)
	}
	if *firstSeed == 0 && *historyCount == sampleSize {
		all = append(all, 121, 181, 697, 943, 979, 1675, 1868)
	}
	return all
}

// match plays some histories on both sides.
type match struct {
	t           *testing.T
	kubectl, kz *side
	kinds       []kind
	plays       []*play
	flags       []string
	*tally
}

func (m *match) createEarlierVersions() {
	byOrigin := map[origin][]map[string]any{}
	for _, p := range m.plays {
		if p.origin == firstShip {
			continue
		}
		byOrigin[p.origin] = append(byOrigin[p.origin], p.manifest(p.earlier))
		if !p.origin.isCreate() {
			p.last = p.earlier
			continue
		}
		creator := person
		if p.origin == operatorCreate {
			creator = updatingController
		}
		for path, value := range p.earlier.values {
			if value != null && value != "{}" {
				p.claims[path] = claim{value, []writer{creator}}
			}
		}
	}
	for _, s := range []*side{m.kubectl, m.kz} {
		s.runKubectl(withoutNulls(byOrigin[kubectlCreate]), "create")
		s.runKubectl(withoutNulls(byOrigin[operatorCreate]), "create", "--field-manager", string(updatingController))
	}
	m.kubectl.apply(slices.Concat(byOrigin[kubectlApply], withoutNulls(byOrigin[serverSideApply])))
	m.kz.apply(byOrigin[kubectlApply])
	m.kz.runKubectl(withoutNulls(byOrigin[serverSideApply]), "apply", "--server-side")
}

var refusedObject = regexp.MustCompile(`(?m)^  \w+/(h\d+) `)

func (m *match) playStep(step int) {
	if m.plays = slices.DeleteFunc(m.plays, func(p *play) bool { return p.ended }); len(m.plays) == 0 {
		return
	}
	for _, p := range m.plays {
		for i, w := range p.writes[step] {
			before, after := m.kubectl.write(p.history, w, fmt.Sprint(step, "-", i))
			m.kz.write(p.history, w, fmt.Sprint(step, "-", i))
			p.wrote(w, before, after)
		}
	}
	kubectlBefore, kzBefore := m.kubectl.objects(m.kinds), m.kz.objects(m.kinds)
	m.kubectl.apply(manifestsOf(m.plays, step))
	shown, refused := m.ship(step)
	kubectlAfter, kzAfter := m.kubectl.objects(m.kinds), m.kz.objects(m.kinds)

	for _, p := range m.plays {
		o := outcome{
			kubectlBefore: kubectlBefore[p.name], kubectlAfter: kubectlAfter[p.name], kzBefore: kzBefore[p.name], kzAfter: kzAfter[p.name],
			refused:     refused[p.name],
			reportsKept: slices.ContainsFunc(shown.Notes, func(note record.Note) bool { return strings.Contains(note.Message, "/"+p.name+" keeps ") }),
		}
		if at := slices.IndexFunc(shown.Objects, func(object record.Object) bool { return object.Name == p.name }); at >= 0 {
			o.shown = shown.Objects[at]
		}
		if m.steps.Add(1); o.shown.Action == record.Update {
			m.updates.Add(1)
		}
		if difference := m.compare(p, p.versions[step], o); difference != "" {
			m.t.Errorf("%s/%s, version %d: %s%s", p.kind.name, p.name, step, difference, p.story(step))
			m.differences.Add(1)
			p.ended = true
		}
	}
}

// ship returns the diff of what it shipped, and the objects that kz refuses when it has no flag.
func (m *match) ship(step int) (shown *record.Record, refused map[string]bool) {
	m.kz.writeOverlay(manifestsOf(m.plays, step))
	shown, refusals := m.kz.runKz([]int{0, 1, 4}, "diff")
	refused = map[string]bool{}
	for _, found := range refusedObject.FindAllStringSubmatch(refusals, -1) {
		refused[found[1]] = true
	}
	going := slices.DeleteFunc(slices.Clone(m.plays), func(p *play) bool { return refused[p.name] && !p.forced })
	if len(going) > 0 {
		m.kz.writeOverlay(manifestsOf(going, step))
		shown, _ = m.kz.runKz([]int{0, 1}, "diff", m.flags...)
		m.kz.runKz([]int{0}, "ship", m.flags...)
	}
	return shown, refused
}

func manifestsOf(plays []*play, step int) []map[string]any {
	manifests := make([]map[string]any, len(plays))
	for i, p := range plays {
		manifests[i] = p.manifest(p.versions[step])
	}
	return manifests
}

// outcome is what one version did to one object.
type outcome struct {
	kubectlBefore, kubectlAfter, kzBefore, kzAfter map[string]any
	shown                                          record.Object
	refused, reportsKept                           bool
}

// compare returns the first thing that is wrong with an outcome, or "". It undoes each listed difference that it has
// checked, so that the history goes on from equal objects.
func (m *match) compare(p *play, next version, o outcome) string {
	for _, f := range p.kind.fields {
		if p.isStringData(f) && p.last.values[f.path] != "" && next.values[f.path] == "" { // kubectl leaves such a key.
			_, o.kubectlAfter = m.kubectl.write(p.history, write{by: person, field: f}, "")
		}
	}
	conflicts := p.conflicts(next, o.kubectlBefore, o.kubectlAfter)
	if o.refused != (len(conflicts) > 0) {
		return fmt.Sprintf("refused is %t, and the conflicts are %v", o.refused, conflicts)
	}
	if o.refused {
		m.conflicts.Add(1)
		if p.ended = !p.forced; p.ended {
			return ""
		}
	}

	kzAfter := o.kzAfter
	for _, f := range p.kind.fields {
		may, must := p.shared(f, next, o.kubectlBefore)
		if !p.forced && p.removedInPassing(f, next) && differsAt(o.kubectlBefore, o.kubectlAfter, f.path) {
			may, must = true, true
		}
		switch stays := get(kzAfter, f.path) != nil && differsAt(kzAfter, o.kubectlAfter, f.path); {
		case must && !stays:
			return f.path + " is gone, though somebody else has set it"
		case may && stays && !o.reportsKept:
			return f.path + " stays, and no note says so"
		case may && stays:
			m.kept.Add(1)
			_, kzAfter = m.kz.update(p.history, "cleaner", func(object map[string]any) {
				remove(object, f.path)
				removeEmptyParents(object, o.kubectlAfter, f.path)
			})
		}
	}
	if !reflect.DeepEqual(kzAfter, o.kubectlAfter) {
		return fmt.Sprintf("the objects differ:\nkubectl: %v\nkz:      %v", o.kubectlAfter, kzAfter)
	}
	p.applied(next, o.kubectlBefore, o.kubectlAfter)
	if o.kzBefore == nil && o.shown.Action == record.Create {
		return ""
	}
	return checkShown(o.shown, o.kzBefore, o.kzAfter)
}
