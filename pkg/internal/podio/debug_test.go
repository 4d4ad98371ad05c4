package podio

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

func TestADebuggerRunsAsAUserThatTheKubeletAccepts(t *testing.T) {
	reported := corev1.ContainerStatus{User: &corev1.ContainerUser{Linux: &corev1.LinuxContainerUser{UID: 101, GID: 102}}}
	for name, test := range map[string]struct {
		own    *corev1.SecurityContext
		pod    *corev1.PodSecurityContext
		status corev1.ContainerStatus
		want   string
	}{
		"nothing is known":             {want: "-1:-1"},
		"the node reports the user":    {pod: &corev1.PodSecurityContext{RunAsNonRoot: new(true)}, status: reported, want: "101:102"},
		"the Pod names the user":       {pod: &corev1.PodSecurityContext{RunAsNonRoot: new(true), RunAsUser: new(int64(7))}, want: "-1:-1"},
		"the container names the user": {own: &corev1.SecurityContext{RunAsNonRoot: new(true), RunAsUser: new(int64(7))}, want: "7:-1"},
		"only the image names it":      {pod: &corev1.PodSecurityContext{RunAsNonRoot: new(true)}, want: "65532:65532"},
		"the container may be root": {
			own: &corev1.SecurityContext{RunAsNonRoot: new(false)}, pod: &corev1.PodSecurityContext{RunAsNonRoot: new(true)}, want: "-1:-1",
		},
	} {
		security := securityContextLike(&corev1.Container{SecurityContext: test.own}, test.pod, test.status)
		if got := fmt.Sprintf("%d:%d", ptr.Deref(security.RunAsUser, -1), ptr.Deref(security.RunAsGroup, -1)); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestAnotherDebuggerIsAddedOnlyIfItCanHelp(t *testing.T) {
	ago := func(minutes int) metav1.Time {
		return metav1.NewTime(time.Now().Add(-time.Duration(minutes) * time.Minute))
	}
	running := func(minutes int) corev1.ContainerState {
		return corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: ago(minutes)}}
	}
	ended := func(code int32, minutes int) corev1.ContainerState {
		return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, StartedAt: ago(minutes), FinishedAt: ago(0)}}
	}
	for name, test := range map[string]struct {
		target, debugger corev1.ContainerState
		reused           bool
	}{
		"it runs":                  {running(90), running(1), true},
		"it will end soon":         {running(90), running(59), false},
		"its target has restarted": {running(1), running(2), false},
		"it has run its time":      {running(90), ended(0, 60), false},
		"it was killed":            {running(90), ended(137, 0), false},
		"it has no sleep":          {running(90), ended(128, 0), true},
		"it cannot start":          {running(90), corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}, true},
	} {
		pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main"}}}}
		target := Container{pod, "main"}
		debugger := newDebugger(target, "busybox")
		pod.Spec.EphemeralContainers = []corev1.EphemeralContainer{debugger}
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", State: test.target}}
		pod.Status.EphemeralContainerStatuses = []corev1.ContainerStatus{{Name: debugger.Name, State: test.debugger}}
		if _, reused := existingDebugger(target, "busybox"); reused != test.reused {
			t.Errorf("%s: reused is %t", name, reused)
		}
		if _, reused := existingDebugger(target, "another"); reused {
			t.Errorf("%s: it was reused for another image", name)
		}
	}
}
