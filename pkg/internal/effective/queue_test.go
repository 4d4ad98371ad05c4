package effective

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
)

func podsOn(count int, nodes ...string) []*podCheck {
	var pods []*podCheck
	for _, node := range nodes {
		for range count {
			pods = append(pods, &podCheck{OwnedPod: workload.OwnedPod{Pod: &corev1.Pod{Spec: corev1.PodSpec{NodeName: node}}}})
		}
	}
	return pods
}

func TestExecsAreBoundedInAllAndOnEachNode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		running, peak := map[string]int{}, map[string]int{}
		count := func(pod *podCheck, step int) {
			mu.Lock()
			defer mu.Unlock()
			for _, key := range []string{"all", pod.Spec.NodeName} {
				running[key] += step
				peak[key] = max(peak[key], running[key])
			}
		}
		exec := func(pod *podCheck) {
			count(pod, +1)
			time.Sleep(time.Second)
			count(pod, -1)
		}
		eachPod(podsOn(100, "alone"), exec)
		eachPod(podsOn(100, "a", "b", "c"), exec)
		if peak["all"] != 32 || peak["alone"] != 16 {
			t.Errorf("most at a time: %v", peak)
		}
	})
}

func TestANodeThatHangsHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		eachPod(podsOn(64, "hung", "healthy"), func(pod *podCheck) {
			if pod.Spec.NodeName == "hung" {
				time.Sleep(time.Hour)
			} else if time.Sleep(time.Second); time.Since(start) > 4*time.Second {
				t.Errorf("a healthy Pod was done after %s", time.Since(start))
			}
		})
	})
}
