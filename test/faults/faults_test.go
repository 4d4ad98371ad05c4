package faults

import (
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-kz/kubectl-kz/test/harness"
)

var (
	runAll = flag.Bool("all", false, "run every trial, not a sample")
	seed   = flag.Uint64("seed", 1, "picks the sample of trials")
)

func TestMain(m *testing.M) { harness.Main(m, 8) }

func TestFaults(t *testing.T) {
	h := harness.New(t)
	for _, s := range allStories() {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			_, steps, _ := runTrial(t, h, s, fault{passes: true}, step{})
			var tried, missed atomic.Int32
			t.Cleanup(func() {
				// A few requests, such as a renewal of the lock, depend on timing.
				t.Logf("%d requests, %d trials, of which %d never met their request", len(steps), tried.Load(), missed.Load())
				if missed.Load() > 1+tried.Load()/3 {
					t.Error("too many trials injected nothing")
				}
			})
			for _, planned := range plan(s, steps) {
				t.Run(planned.fault.name+"/"+planned.at.String(), func(t *testing.T) {
					t.Parallel()
					tried.Add(1)
					if _, _, struck := runTrial(t, h, s, planned.fault, planned.at); !struck {
						missed.Add(1)
					}
				})
			}
		})
	}
}

type plannedTrial struct {
	fault fault
	at    step
}

// plan pairs each fault with every request that it suits, or with a sample of them. A fault that
// passes is retried below the stages, so one story of success and the watches of the rest cover it.
func plan(s story, steps []step) []plannedTrial {
	steps = steps[slices.Index(steps, s.after)+1:]
	steps = slices.SortedFunc(slices.Values(steps), func(a, b step) int { return strings.Compare(a.String(), b.String()) })
	random := rand.New(rand.NewPCG(*seed, uint64(len(s.name))))
	var trials []plannedTrial
	for _, f := range allFaults() {
		if !*runAll && s.sample != nil && !slices.Contains(s.sample, f.name) {
			continue
		}
		suited := slices.DeleteFunc(slices.Clone(steps), func(at step) bool {
			return !f.suits(at) || f.maxTries > 0 && !*runAll || f.passes && s.name != upgrade && !strings.HasPrefix(f.name, "watch-")
		})
		if !*runAll {
			random.Shuffle(len(suited), func(i, j int) { suited[i], suited[j] = suited[j], suited[i] })
			suited = suited[:min(len(suited), 1)]
		}
		for _, at := range suited {
			trials = append(trials, plannedTrial{f, at})
		}
	}
	return trials
}

func runTrial(t *testing.T, h *harness.Harness, s story, f fault, at step) (trial *trial, steps []step, struck bool) {
	t.Helper()
	trial = newTrial(t, h, s)
	trial.watchHooks()
	p := &proxy{upstream: h.Upstream(t), fault: f, at: at, killKz: trial.kill, counts: map[string]int{}}
	trial.runCommand(harness.StartProxy(t, p.serve)...)
	if f.passes && trial.exitCode != s.exitCode {
		t.Errorf("exit code %d, want %d", trial.exitCode, s.exitCode)
	}
	steps, struck = p.seen()
	tries := slices.DeleteFunc(slices.Clone(steps), func(sent step) bool { return sent.action != at.action })
	if f.maxTries > 0 && len(tries) > f.maxTries {
		t.Errorf("the request was sent %d times, want at most %d", len(tries), f.maxTries)
	}
	trial.check()
	return trial, steps, struck
}

func TestAPIServerRestartsDuringRollout(t *testing.T) {
	h := harness.NewOnOwnCluster(t)
	trial := newTrial(t, h, story{name: "restart", before: []string{"old"}, command: shipArguments("slow"), check: (*trial).checkShip})
	shipped := make(chan struct{})
	go func() {
		defer close(shipped)
		trial.runCommand()
	}()
	for rollingOut := false; !rollingOut; {
		select {
		case <-shipped:
			t.Fatalf("the ship ended before its rollout:\n%s", trial.output)
		case <-time.After(100 * time.Millisecond):
			pods, err := h.Client.CoreV1().Pods(trial.Namespace).List(t.Context(), metav1.ListOptions{})
			rollingOut = err == nil && len(pods.Items) == 2
		}
	}
	err := h.Own.RestartAPIServer(t.Context())
	<-shipped
	harness.Must(t, err)
	// On a slow machine the outage outlasts the lock, and then kz is right to stop.
	if trial.exitCode != 0 && !strings.Contains(trial.output, "lost the release's lock") {
		t.Errorf("exit code %d, want 0", trial.exitCode)
	}
	trial.check()
}
