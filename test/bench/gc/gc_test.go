// Package gc_test measures clean-up through the built plugin, among many orphans and in a crowded cluster:
//
//	go test ./test/bench/gc -run '^$' -bench . -benchtime 3x -timeout 30m
package gc_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/kustomize/api/hasher"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/kubectl-kz/kubectl-kz/test/harness"
)

const (
	generations = 10
	settings    = 40 // lines of about 50 bytes in each ConfigMap
	heapLabel   = "heap"
)

func TestMain(m *testing.M) { harness.Main(m, 1) }

// BenchmarkGC deletes nine of each family's ten generations. A Pod that is never scheduled uses the tenth.
func BenchmarkGC(b *testing.B) {
	h := harness.New(b)
	for _, size := range []int{1_000, 10_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			var peak, cpu float64
			for b.Loop() {
				b.StopTimer()
				workspace := fill(b, h, size)
				gc := exec.CommandContext(b.Context(), h.Plugin, "gc", "--min-age", "0s")
				gc.Env = workspace.Env
				b.StartTimer()
				output, err := gc.CombinedOutput()
				b.StopTimer()
				if err != nil {
					b.Fatalf("gc: %v\n%s", err, output[max(0, len(output)-2000):])
				}
				left, err := h.Client.CoreV1().ConfigMaps(workspace.Namespace).List(b.Context(), metav1.ListOptions{LabelSelector: heapLabel})
				if err != nil || len(left.Items) != size/generations {
					b.Fatalf("%d ConfigMaps are left, want %d (%v)", len(left.Items), size/generations, err)
				}
				peak = max(peak, peakMiB(gc))
				cpu += (gc.ProcessState.UserTime() + gc.ProcessState.SystemTime()).Seconds()
				b.StartTimer()
			}
			b.ReportMetric(peak, "peak-MiB")
			b.ReportMetric(cpu/float64(b.N), "cpu-s/op")
		})
	}
}

func fill(b *testing.B, h *harness.Harness, size int) *harness.Workspace {
	b.Helper()
	workspace, err := h.NewWorkspace(b.Context(), "gc-bench", b.TempDir())
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() {
		if err := workspace.Remove(context.WithoutCancel(b.Context())); err != nil {
			b.Error(err)
		}
	})
	var group errgroup.Group
	group.SetLimit(32)
	for family := range size / generations {
		group.Go(func() error { return createFamily(b.Context(), h, workspace.Namespace, family) })
	}
	if err := group.Wait(); err != nil {
		b.Fatal(err)
	}
	return workspace
}

func createFamily(ctx context.Context, h *harness.Harness, namespace string, family int) error {
	api, random := h.Client.CoreV1(), rand.New(rand.NewPCG(uint64(family), 0))
	var newest corev1.LocalObjectReference
	for range generations {
		var content strings.Builder
		for line := range settings {
			fmt.Fprintf(&content, "service.setting.%02d=%016x%016x\n", line, random.Uint64(), random.Uint64())
		}
		data := map[string]string{"app.properties": content.String()}
		node, err := yaml.FromMap(map[string]any{"kind": "ConfigMap", "data": data})
		if err != nil {
			return err
		}
		suffix, err := new(hasher.Hasher).Hash(node)
		if err != nil {
			return err
		}
		newest.Name = fmt.Sprintf("app%d-%s", family, suffix)
		meta := metav1.ObjectMeta{Name: newest.Name, Labels: map[string]string{heapLabel: ""}}
		if _, err := api.ConfigMaps(namespace).Create(ctx, &corev1.ConfigMap{ObjectMeta: meta, Data: data}, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	_, err := api.Pods(namespace).Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("app", family)},
		Spec: corev1.PodSpec{
			SchedulingGates: []corev1.PodSchedulingGate{{Name: "kz.test/never"}},
			Containers: []corev1.Container{{
				Name: "main", Image: "busybox:1.35",
				EnvFrom: []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: newest}}},
			}},
		},
	}, metav1.CreateOptions{})
	return err
}

func peakMiB(finished *exec.Cmd) float64 {
	peak := float64(finished.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "darwin" { // It counts bytes where Linux counts KiB.
		return peak / (1 << 20)
	}
	return peak / (1 << 10)
}
