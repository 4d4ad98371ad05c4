// Package audit_test measures audit, through the built plugin:
//
//	go test ./test/bench/audit -run '^$' -bench . -benchtime 3x -timeout 1h
package audit_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/record"
	"github.com/kubectl-kz/kubectl-kz/test/harness"
)

const (
	runningPods      = 40
	podsPerApp       = 5
	appsPerNamespace = 10
	keysPerSource    = 10
)

func TestMain(m *testing.M) { harness.Main(m, 1) }

// BenchmarkRunningPods reads every value in 40 Pods over a 20 ms round trip, beside one kubectl exec for each Pod.
func BenchmarkRunningPods(b *testing.B) {
	h := harness.New(b)
	workspace := newWorkspace(b, h)
	for app := range runningPods / podsPerApp {
		harness.Must(b, createApp(b.Context(), h, workspace.Namespace, fmt.Sprint("app", app), true))
	}
	shell(b, workspace, "kubectl wait pods --all --for condition=Ready --timeout 5m && kubectl config use-context kz-test-far")

	var audits, loops []usage
	for b.Loop() {
		used, output := shell(b, workspace, "exec kubectl-kz audit -o json")
		audits = append(audits, used)
		if got := count(b, output, record.Observed); got != runningPods*2*keysPerSource {
			b.Fatalf("audit observed %d values", got)
		}
		used, _ = shell(b, workspace, `kubectl get pods -o name | xargs -I {} kubectl exec {} -- cat /proc/self/environ`)
		loops = append(loops, used)
	}
	report(b, audits)
	b.ReportMetric(median(loops).wall.Seconds(), "kubectl-s")
	b.ReportMetric(median(loops).cpu.Seconds(), "kubectl-cpu-s")
	b.ReportMetric(median(loops).wall.Seconds()/median(audits).wall.Seconds(), "times-as-fast")
}

// BenchmarkAllNamespaces shows how time and memory grow. Its Pods are never scheduled.
func BenchmarkAllNamespaces(b *testing.B) {
	h := harness.New(b)
	var workspaces []*harness.Workspace
	for _, size := range []int{500, 1_500, 5_000} {
		for len(workspaces)*appsPerNamespace*podsPerApp < size {
			workspace := newWorkspace(b, h)
			workspaces = append(workspaces, workspace)
			var group errgroup.Group
			for app := range appsPerNamespace {
				group.Go(func() error { return createApp(b.Context(), h, workspace.Namespace, fmt.Sprint("app", app), false) })
			}
			harness.Must(b, group.Wait())
		}
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			var audits []usage
			for b.Loop() {
				used, output := shell(b, workspaces[0], "exec kubectl-kz audit -A -l bench=waiting -o json")
				audits = append(audits, used)
				if got := count(b, output, record.NoEvidence); got != size*2*keysPerSource {
					b.Fatalf("audit lists %d values", got)
				}
			}
			report(b, audits)
		})
	}
}

func newWorkspace(b *testing.B, h *harness.Harness) *harness.Workspace {
	b.Helper()
	workspace, err := h.NewWorkspace(b.Context(), "audit-bench", b.TempDir())
	harness.Must(b, err)
	b.Cleanup(func() { harness.Must(b, workspace.Remove(context.WithoutCancel(b.Context()))) })
	return workspace
}

// createApp makes a ConfigMap, a Secret and a ReplicaSet, and returns when its Pods exist.
func createApp(ctx context.Context, h *harness.Harness, namespace, name string, running bool) error {
	api, meta := h.Client.CoreV1(), metav1.ObjectMeta{Name: name}
	settings, passwords := map[string]string{}, map[string]string{}
	for key := range keysPerSource {
		settings[fmt.Sprint("SETTING_", key)] = fmt.Sprint("value-", key)
		passwords[fmt.Sprint("PASSWORD_", key)] = fmt.Sprintf("%x", fmt.Sprint(key, name, namespace))
	}
	if _, err := api.ConfigMaps(namespace).Create(ctx, &corev1.ConfigMap{ObjectMeta: meta, Data: settings}, metav1.CreateOptions{}); err != nil {
		return err
	}
	if _, err := api.Secrets(namespace).Create(ctx, &corev1.Secret{ObjectMeta: meta, StringData: passwords}, metav1.CreateOptions{}); err != nil {
		return err
	}

	source := corev1.LocalObjectReference{Name: name}
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": name}}}
	template.Spec.TerminationGracePeriodSeconds = new(int64(0))
	template.Spec.Containers = []corev1.Container{{
		Name: "main", Image: "busybox:1.35", Command: []string{"sleep", "3600"},
		EnvFrom: []corev1.EnvFromSource{
			{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: source}}, {SecretRef: &corev1.SecretEnvSource{LocalObjectReference: source}},
		},
	}}
	if !running {
		template.Labels["bench"], template.Spec.SchedulingGates = "waiting", []corev1.PodSchedulingGate{{Name: "kz.test/never"}}
	}
	set, err := h.Client.AppsV1().ReplicaSets(namespace).Create(ctx, &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{
		Replicas: new(int32(podsPerApp)), Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template,
	}}, metav1.CreateOptions{})
	for err == nil && set.Status.Replicas < podsPerApp {
		time.Sleep(100 * time.Millisecond)
		set, err = h.Client.AppsV1().ReplicaSets(namespace).Get(ctx, name, metav1.GetOptions{})
	}
	return err
}

// usage is what one run of a command cost.
type usage struct {
	wall, cpu time.Duration
	peakMiB   float64
}

func median(runs []usage) usage {
	return slices.SortedFunc(slices.Values(runs), func(a, b usage) int { return cmp.Compare(a.wall, b.wall) })[len(runs)/2]
}

func report(b *testing.B, audits []usage) {
	b.Helper()
	b.ReportMetric(median(audits).wall.Seconds(), "audit-s")
	b.ReportMetric(median(audits).cpu.Seconds(), "audit-cpu-s")
	b.ReportMetric(slices.MaxFunc(audits, func(a, b usage) int { return cmp.Compare(a.peakMiB, b.peakMiB) }).peakMiB, "peak-MiB")
	b.ReportMetric(0, "ns/op")
}

func shell(b *testing.B, workspace *harness.Workspace, script string) (usage, []byte) {
	b.Helper()
	command := exec.CommandContext(b.Context(), "sh", "-c", script)
	command.Env, command.Stderr = workspace.Env, b.Output()
	// A child starts with its parent's peak memory, and this process has parsed large records. So that is reset.
	debug.FreeOSMemory()
	harness.Must(b, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
	start := time.Now()
	stdout, err := command.Output()
	harness.Must(b, err)
	state := command.ProcessState
	return usage{time.Since(start), state.UserTime() + state.SystemTime(), float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024}, stdout
}

func count(b *testing.B, output []byte, evidence record.Evidence) (values int) {
	b.Helper()
	rec, err := record.Parse(output)
	harness.Must(b, err)
	for _, pod := range rec.Pods {
		for _, value := range pod.Containers[0].Config {
			if value.Evidence == evidence {
				values++
			}
		}
	}
	return values
}
