package life

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubectl-kz/kubectl-kz/test/harness"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first life")
	lives     = flag.Uint64("lives", 2, "how many lives to play")
	steps     = flag.Int("steps", 20, "how many steps each life has")
)

func TestMain(m *testing.M) { harness.Main(m, 4) }

func TestLongLife(t *testing.T) {
	h := harness.New(t)
	for seed := *firstSeed; seed < *firstSeed+*lives; seed++ {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			t.Parallel()
			l := newLife(t, h, seed)
			for _, r := range l.releases {
				l.ship(r)
			}
			for range *steps {
				r := pick(l, l.releases)
				pick(l, allSteps)(l, r)
				l.checkNextShipIsAccepted(r)
			}
			for _, r := range l.releases {
				l.converge(r)
			}
			for _, r := range l.releases {
				l.delete(r)
			}
		})
	}
}

// life is one namespace, with its two releases.
type life struct {
	*harness.Workspace
	t        *testing.T
	harness  *harness.Harness
	random   *rand.Rand
	dir      string
	releases []*release
	// version makes each value that the life writes a new one.
	version int
	// handMade holds the UIDs of the objects that no release created.
	handMade map[string]bool

	proxy      *proxy
	proxyFlags []string
	// story is the steps so far, and lastOutput is what kz printed in the newest.
	story      []string
	lastOutput string
}

func newLife(t *testing.T, h *harness.Harness, seed uint64) *life {
	t.Helper()
	workspace, err := h.NewWorkspace(t.Context(), "life", t.TempDir())
	harness.Must(t, err)
	l := &life{
		Workspace: workspace, t: t, harness: h, random: rand.New(rand.NewPCG(seed, 0)), dir: t.TempDir(),
		releases: []*release{newRelease("shop"), newRelease("blog")}, handMade: map[string]bool{}, proxy: &proxy{upstream: h.Upstream(t)},
	}
	l.proxyFlags = harness.StartProxy(t, l.proxy.serve)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the life so far:\n%s\n\nthe last output:\n%s", strings.Join(l.story, "\n"), l.lastOutput)
		}
		harness.Must(t, l.Remove(context.WithoutCancel(t.Context())))
	})
	return l
}

func pick[T any](l *life, choices []T) T { return choices[l.random.IntN(len(choices))] }

func (l *life) oneIn(n int) bool { return l.random.IntN(n) == 0 }

func (l *life) newValue() string {
	l.version++
	return fmt.Sprint("value", l.version)
}

func (l *life) notef(format string, args ...any) {
	l.story = append(l.story, fmt.Sprintf(format, args...))
}

func (l *life) path(elements ...string) string {
	return filepath.Join(append([]string{l.dir}, elements...)...)
}
