package rollout

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// Error reports the objects that did not roll out, or did not stay up. Its text is the whole report.
type Error struct {
	// Objects are those that failed, in the targets' order.
	Objects []manifest.Ref

	outcome string
	entries []*entry
}

// entry is one problem of one object, however many Pods share it. The evidence is from the first of them.
type entry struct {
	problem
	object Target
	pods   []string
	// brief entries are past the number that a reader takes in, and have no evidence.
	brief    bool
	events   []string
	outputs  []output
	withheld string
}

// output is text from inside a container.
type output struct {
	title string
	lines []string
}

func (e *Error) Error() string {
	names := make([]string, len(e.Objects))
	for i, ref := range e.Objects {
		names[i] = ref.String()
	}
	var out report
	if len(names) == 1 {
		out.line(0, "%s %s: %s", names[0], e.outcome, e.entries[0].summary)
	} else {
		out.line(0, "%s %s", manifest.List(names, maxNames), e.outcome)
	}
	var last manifest.Ref
	for _, each := range e.entries {
		if ref := each.object.ref(); ref != last {
			out.line(1, "%s", heading(each.object))
			last = ref
		}
		each.writeTo(&out)
	}
	return strings.TrimSuffix(out.String(), "\n")
}

func heading(target Target) string {
	text := target.ref().String()
	if namespace := target.Object.GetNamespace(); namespace != "" {
		text += " in namespace " + namespace
	}
	if target.Source.File != "" {
		text += " (" + target.Source.String() + ")"
	}
	return text
}

func (e *entry) writeTo(out *report) {
	out.line(2, "%s%s", e.place(), e.summary)
	if e.brief {
		return
	}
	if len(e.pods) > 1 {
		out.line(3, "%d more alike: %s", len(e.pods)-1, manifest.List(e.pods[1:], maxNames))
	}
	if e.detail != "" {
		out.line(3, "%s", e.detail)
	}
	for _, event := range e.events {
		out.line(3, "event %s", event)
	}
	for _, text := range e.outputs {
		out.line(3, "%s:", text.title)
		for _, line := range text.lines {
			out.line(4, "| %s", line)
		}
	}
	if e.withheld != "" {
		out.line(3, "%s", e.withheld)
	}
	out.line(3, "next: %s", e.next)
}

func (e *entry) place() string {
	switch {
	case e.pod == nil:
		return ""
	case e.container == "":
		return fmt.Sprintf("Pod/%s: ", e.pod.Name)
	case isInit(e.pod, e.container):
		return fmt.Sprintf("Pod/%s, init container %s: ", e.pod.Name, e.container)
	}
	return fmt.Sprintf("Pod/%s, container %s: ", e.pod.Name, e.container)
}

type report struct{ strings.Builder }

// line indents what follows a line break too, so that quoted text cannot pass for the report's own.
func (r *report) line(depth int, format string, args ...any) {
	indent := strings.Repeat("  ", depth)
	text := strings.TrimRight(fmt.Sprintf(format, args...), "\n")
	r.WriteString(indent + strings.ReplaceAll(text, "\n", "\n"+indent+"    ") + "\n")
}

func podRef(pod *corev1.Pod) manifest.Ref {
	return manifest.NewRef(manifest.Pod, pod.Namespace, pod.Name)
}

func kubectl(verb string, ref manifest.Ref) string {
	kind := strings.ToLower(ref.Kind)
	if manifest.IsCustom(ref.GroupKind()) {
		kind += "." + ref.Group
	}
	command := "kubectl " + verb + " " + kind + "/" + ref.Name
	if ref.Namespace != "" {
		command += " -n " + ref.Namespace
	}
	return command
}

func describeCommand(ref manifest.Ref) string { return kubectl("describe", ref) }

func logsCommand(pod *corev1.Pod, status corev1.ContainerStatus) string {
	command := kubectl("logs", podRef(pod)) + " -c " + status.Name
	if status.State.Terminated == nil {
		command += " --previous"
	}
	return command
}
