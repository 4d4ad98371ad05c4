package gc_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-kz/kubectl-kz/test/harness"
)

const (
	customKinds = 200
	// With more than 16 ConfigMaps of its own, a ship reads them with a list, which brings everyone else's too.
	plainConfigMaps = 20
	maxPeakMiB      = 150
)

// BenchmarkCrowdedCluster has ship and gc each delete one ConfigMap, beside 100 MB of other people's and 200 custom kinds.
func BenchmarkCrowdedCluster(b *testing.B) {
	h := harness.NewOnOwnCluster(b)
	for i, neighbours := range []struct {
		name                     string
		count, data, annotations int
	}{
		{name: "large", count: 100, data: 1_000_000},
		// kubectl apply keeps a copy in an annotation, which a list of metadata includes.
		{name: "applied", count: 250, data: 200_000, annotations: 200_000},
	} {
		home := b.TempDir()
		workspace, err := h.NewWorkspace(b.Context(), "gc-crowded", home)
		harness.Must(b, err)
		if i == 0 {
			installKinds(b, workspace)
		}
		for n := range neighbours.count {
			_, err := h.Client.CoreV1().ConfigMaps(workspace.Namespace).Create(b.Context(), &corev1.ConfigMap{
				ObjectMeta: metav1.ObjectMeta{
					Name: fmt.Sprint("dashboard-", n), Annotations: map[string]string{"kz.test/copy": filler(neighbours.annotations)},
				},
				Data: map[string]string{"dashboard.json": filler(neighbours.data)},
			}, metav1.CreateOptions{})
			harness.Must(b, err)
		}

		version := 0
		ship := func(b *testing.B, flags ...string) *exec.Cmd {
			b.Helper()
			version++
			return run(b, workspace, append([]string{h.Plugin, "ship", writeOverlay(b, home, version), "--name", "shop"}, flags...)...)
		}
		ship(b)
		b.Run(neighbours.name+"/ship", func(b *testing.B) {
			measure(b, func() *exec.Cmd { return ship(b) })
		})
		b.Run(neighbours.name+"/gc", func(b *testing.B) {
			measure(b, func() *exec.Cmd {
				b.StopTimer()
				ship(b, "--no-gc")
				b.StartTimer()
				return run(b, workspace, h.Plugin, "gc", "--min-age", "0s")
			})
		})
	}
}

func measure(b *testing.B, deleteOne func() *exec.Cmd) {
	b.Helper()
	var peak, cpu float64
	for b.Loop() {
		finished := deleteOne()
		if output := fmt.Sprint(finished.Stderr); !strings.Contains(output, "1 deleted") {
			b.Fatalf("want one ConfigMap deleted:\n%s", output)
		}
		peak = max(peak, peakMiB(finished))
		cpu += (finished.ProcessState.UserTime() + finished.ProcessState.SystemTime()).Seconds()
	}
	b.ReportMetric(cpu/float64(b.N), "cpu-s/op")
	if b.ReportMetric(peak, "peak-MiB"); peak > maxPeakMiB {
		b.Errorf("the peak is %.0f MiB, want at most %d", peak, maxPeakMiB)
	}
}

func run(b *testing.B, workspace *harness.Workspace, args ...string) *exec.Cmd {
	b.Helper()
	cmd := exec.CommandContext(b.Context(), "env", args...) // env finds kubectl on the workspace's PATH.
	cmd.Env, cmd.Stderr = workspace.Env, &strings.Builder{}
	if err := cmd.Run(); err != nil {
		b.Fatalf("%s: %v\n%s", args, err, cmd.Stderr)
	}
	return cmd
}

func filler(size int) string {
	const line = `{"title": "request-duration-seconds", "unit": "s"}` + "\n"
	return strings.Repeat(line, size/len(line))
}

func writeOverlay(b *testing.B, home string, version int) (dir string) {
	b.Helper()
	text := fmt.Appendf(nil, "configMapGenerator:\n- {name: settings, literals: [VERSION=%d]}\n", version)
	for n := range plainConfigMaps {
		text = fmt.Appendf(text, "- {name: plain-%d, literals: [A=b], options: {disableNameSuffixHash: true}}\n", n)
	}
	dir = filepath.Join(home, "app")
	harness.Must(b, os.MkdirAll(dir, 0o700))
	harness.Must(b, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), text, 0o600))
	return dir
}

func installKinds(b *testing.B, workspace *harness.Workspace) {
	b.Helper()
	var text []byte
	for n := range customKinds {
		text = fmt.Appendf(text, `---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: thing%[1]ds.group%[2]d.kz.test},
 spec: {group: group%[2]d.kz.test, scope: Namespaced, names: {kind: Thing%[1]d, plural: thing%[1]ds},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}
`, n, n/10)
	}
	file := filepath.Join(b.TempDir(), "kinds.yaml")
	harness.Must(b, os.WriteFile(file, text, 0o600))
	run(b, workspace, "kubectl", "create", "-f", file)
	run(b, workspace, "kubectl", "wait", "--for", "condition=Established", "--timeout", "5m", "-f", file)
}
