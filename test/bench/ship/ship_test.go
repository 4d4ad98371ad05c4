// Package ship_test times ship beside other tools, through the built plugin, over a 20 ms round trip:
//
//	go test ./test/bench/ship -run '^$' -bench . -benchtime 3x -timeout 1h
package ship_test

import (
	"context"
	"flag"
	"fmt"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubectl-kz/kubectl-kz/test/bench/fleet"
	"github.com/kubectl-kz/kubectl-kz/test/harness"
)

var withChain = flag.Bool("chain", false, "Also time the kubectl chain, which takes six minutes a round")

func TestMain(m *testing.M) { harness.Main(m, 1) }

// The contenders are shell commands, run in the overlay's parent folder.
const (
	kz      = `kubectl-kz ship live`
	kubectl = `kubectl apply --server-side -k live`
	helm    = `mkdir -p chart/templates && printf 'apiVersion: v2\nname: fleet\nversion: 1.0.0\n' >chart/Chart.yaml &&
		kustomize build live >chart/templates/fleet.yaml && %s upgrade --install fleet chart --wait --qps 1000 --burst-limit 1000`
	kapp = `kustomize build live | %s deploy --yes --app fleet --kube-api-qps 1000 -f -`
	// What a careful script does with kubectl alone.
	chain = `kubectl kustomize live >all.yaml && kubectl apply --dry-run=server -f all.yaml && { kubectl diff -f all.yaml || [ $? = 1 ]; } &&
		kubectl apply -f all.yaml -o name >applied && grep ^deployment applied | xargs -n 1 kubectl rollout status`
)

// BenchmarkRace ships 300 objects without Pods, so that only the tools' own time counts. Helm and kapp run if on PATH.
func BenchmarkRace(b *testing.B) {
	h := harness.New(b)
	contenders := [][2]string{{"kz", kz}, {"kubectl", kubectl}}
	for _, peer := range [][2]string{{"helm", helm}, {"kapp", kapp}} {
		if path, err := exec.LookPath(peer[0]); err == nil {
			contenders = append(contenders, [2]string{peer[0], fmt.Sprintf(peer[1], path)})
		}
	}
	if *withChain {
		contenders = append(contenders, [2]string{"chain", chain})
	}
	for _, contender := range contenders {
		b.Run(contender[0], func(b *testing.B) { measure(b, h, fleet.Fleet{Apps: 100}, contender[1]) })
	}
}

// BenchmarkScale shows how time and memory grow with the size of a release.
func BenchmarkScale(b *testing.B) {
	h := harness.New(b)
	for _, apps := range []int{100, 1000} {
		b.Run(fmt.Sprint(apps*fleet.ObjectsPerApp), func(b *testing.B) { measure(b, h, fleet.Fleet{Apps: apps}, kz) })
	}
}

// BenchmarkPods ships ten Deployments of two Pods each.
func BenchmarkPods(b *testing.B) {
	measure(b, harness.New(b), fleet.Fleet{Apps: 10, Replicas: 2}, kz)
}

// samples holds the figures of each round, by their unit.
type samples map[string][]float64

// measure reports the median of each figure over the rounds.
func measure(b *testing.B, h *harness.Harness, apps fleet.Fleet, script string) {
	b.Helper()
	figures := samples{}
	for b.Loop() {
		apps.Dir = b.TempDir()
		workspace, err := h.NewWorkspace(b.Context(), "ship-bench", b.TempDir())
		harness.Must(b, err)
		r := &round{B: b, harness: h, workspace: workspace, apps: apps, script: script, figures: figures}
		r.play()
		r.clear()
	}
	for unit, values := range figures {
		slices.Sort(values)
		b.ReportMetric(values[len(values)/2], unit)
	}
	b.ReportMetric(0, "ns/op") // It would count the set-up too.
}

type round struct {
	*testing.B
	harness   *harness.Harness
	workspace *harness.Workspace
	apps      fleet.Fleet
	script    string
	figures   samples
	peakMiB   float64
}

func (r *round) play() {
	harness.Must(r, r.apps.Write())
	r.shell("kubectl config use-context kz-test-far", 0)
	lastReady := r.watchReadiness()
	ended := r.time("first-s", 0)
	if ready := lastReady(); r.apps.Replicas > 0 {
		if ready.IsZero() {
			r.Fatal("the watch saw no Pod turn Ready")
		}
		r.figures["after-ready-s"] = append(r.figures["after-ready-s"], ended.Sub(ready).Seconds())
	}
	r.time("no-change-s", 0)
	harness.Must(r, r.apps.WriteApp(0, "busybox", "chatty"))
	r.time("one-value-s", 0)
	if r.apps.Replicas > 0 {
		harness.Must(r, r.apps.WriteApp(0, "kz.test/absent:1", "chatty"))
		r.time("bad-image-s", 6)
	}
	r.figures["peak-MiB"] = append(r.figures["peak-MiB"], r.peakMiB)
}

// time runs the script once the controllers have had time to finish the step before. It returns when the script ended.
func (r *round) time(unit string, wantExit int) time.Time {
	time.Sleep(3*time.Second + time.Duration(r.apps.Apps)*10*time.Millisecond)
	start := time.Now()
	r.shell(r.script, wantExit)
	end := time.Now()
	r.figures[unit] = append(r.figures[unit], end.Sub(start).Seconds())
	return end
}

func (r *round) shell(script string, wantExit int) {
	command := exec.CommandContext(r.Context(), "sh", "-c", script)
	command.Dir, command.Env = r.apps.Dir, r.workspace.Env
	if output, err := command.CombinedOutput(); command.ProcessState.ExitCode() != wantExit {
		r.Fatalf("%s: %v, want exit %d\n%s", script, err, wantExit, output[max(0, len(output)-2000):])
	}
	r.peakMiB = max(r.peakMiB, float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024)
}

// watchReadiness returns a function that ends the watch, and says when the last Pod turned Ready.
// A Pod's own timestamps count whole seconds.
func (r *round) watchReadiness() func() time.Time {
	pods, err := r.harness.Client.CoreV1().Pods(r.workspace.Namespace).Watch(r.Context(), metav1.ListOptions{ResourceVersion: "0"})
	harness.Must(r, err)
	last := make(chan time.Time, 1)
	go func() {
		var at time.Time
		ready := map[string]bool{}
		for event := range pods.ResultChan() {
			if pod, ok := event.Object.(*corev1.Pod); ok && !ready[pod.Name] && slices.ContainsFunc(pod.Status.Conditions, isReady) {
				ready[pod.Name], at = true, time.Now()
			}
		}
		last <- at
	}()
	return func() time.Time {
		pods.Stop()
		return <-last
	}
}

func isReady(condition corev1.PodCondition) bool {
	return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
}

// clear waits until the namespace has gone, since deleting it would slow the next round.
func (r *round) clear() {
	harness.Must(r, r.workspace.Remove(r.Context()))
	harness.Must(r, wait.PollUntilContextTimeout(r.Context(), time.Second, 10*time.Minute, false, func(ctx context.Context) (bool, error) {
		_, err := r.harness.Client.CoreV1().Namespaces().Get(ctx, r.workspace.Namespace, metav1.GetOptions{})
		return apierrors.IsNotFound(err), nil
	}))
}
