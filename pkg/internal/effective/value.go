package effective

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// anyKey stands for the keys of a source that could not be read.
const anyKey = "*"

// content is the text of a variable or file. One that is not set differs from an empty one.
type content struct {
	text string
	set  bool
}

// slot is a place in a container that holds a value: a variable, a file, or a field of an endpoint's reply.
type slot struct {
	via    record.Via
	target string
}

// value is what the kubelet would put in a slot now.
type value struct {
	slot
	want content
	// placeholders name the variables in want that only the container can tell; see [value.filled].
	placeholders []string
	// reads are the keys that were looked up on the way to want, even in vain: any of them could change it.
	reads []read
	// doubt says why want may be wrong although every source was read.
	doubt string
	// shadowsSecret is true if the slot would hold a Secret's value, but for a later definition.
	shadowsSecret bool
	// volume and file locate a file within its volume.
	volume, file string
	// volumeLacks names a required source or key that is missing. The kubelet then refreshes none of the volume's files.
	volumeLacks string
	// emptiedBy is set for a file in a folder that is mounted by subPath. The mount holds on to one version of the
	// volume, and the kubelet deletes that version when any of these sources changes.
	emptiedBy []read
	// fromInit is true for a value of an init container, and copied if the app is likely to run on a copy of it.
	fromInit, copied bool
}

// followsSource reports whether the kubelet keeps the value current by itself.
func (v value) followsSource() bool { return v.via == record.ViaVolume && !v.fromInit }

// keyID names one key of a source.
type keyID struct {
	source manifest.Ref
	key    string
}

// read is one key that was looked up in a source.
type read struct {
	*source
	key      string
	optional bool
	// named is true if the Pod's spec names the key, and not only its source.
	named bool
	// gave is true if the key's value became part of the slot's.
	gave bool
}

func (r read) id() keyID { return keyID{r.ref, r.key} }

// concerns reports whether the key gives, gave or must give the slot its value.
func (r read) concerns() bool {
	return r.gave || r.former[r.key] || r.named && (!r.optional || r.err != nil)
}

// fault says why the read tells nothing, or returns "".
func (r read) fault() string {
	switch {
	case r.err != nil:
		return fmt.Sprintf("%s could not be read: %v", r.ref, r.err)
	case r.lacksSource():
		return fmt.Sprintf("%s does not exist, so a new Pod could not start", r.ref)
	}
	return ""
}

func (r read) lacksSource() bool { return r.err == nil && r.object == nil && !r.optional }

// expected returns what the kubelet would give a container from ConfigMaps and Secrets, if it started now.
// For an init container, that is only what can outlast it.
func expected(pod *corev1.Pod, container *corev1.Container, from sources) []value {
	env := newEnvironment(pod.Namespace, container, from)
	values := slices.Concat(env.values(), mountedFiles(pod, container, env, from))
	values = slices.DeleteFunc(values, func(v value) bool { return len(v.origins()) == 0 })
	if runsOnce(&pod.Spec, container) {
		return initValues(pod, container, values, from)
	}
	return values
}

func bySlot(values []value) map[slot]value {
	index := make(map[slot]value, len(values))
	for _, v := range values {
		index[v.slot] = v
	}
	return index
}

// origins returns the reads that concern the value.
func (v value) origins() []read {
	return slices.DeleteFunc(slices.Clone(v.reads), func(r read) bool { return !r.concerns() })
}

func (v value) isSecret() bool {
	return v.shadowsSecret || slices.ContainsFunc(v.reads, func(r read) bool { return r.isSecret() && r.concerns() })
}

// whyUnknowable says why there is no telling what the slot should hold, or returns "".
func (v value) whyUnknowable() string {
	for _, r := range v.origins() {
		if fault := r.fault(); fault != "" {
			return fault
		}
	}
	if v.origins()[0].key == anyKey {
		return v.doubt
	}
	return ""
}

// uncertainty says why the slot may rightly hold something else than want, or returns "".
func (v value) uncertainty() string {
	for _, r := range v.reads {
		if fault := r.fault(); fault != "" {
			return "another source may set it, and " + fault
		}
	}
	return v.doubt
}

// missingKey returns a key that the Pod requires and its source no longer has. The Pod's successor would not start.
func (v value) missingKey() (read, bool) {
	for _, r := range v.reads {
		if r.named && !r.optional && !r.gave && r.object != nil {
			return r, true
		}
	}
	return read{}, false
}

// placeholder marks the place of a variable in a text. No variable can hold a NUL.
func placeholder(name string) string { return "\x00" + name + "\x00" }

// filled returns want with its placeholders filled from a container's environment.
// A name that the kubelet did not know stays as it was written, which found shows.
func (v value) filled(env map[string]string, found content) content {
	want := v.want
	for _, name := range v.placeholders {
		text, set := env[name]
		if literal := "$(" + name + ")"; !set || strings.Contains(found.text, literal) {
			text = literal
		}
		want.text = strings.ReplaceAll(want.text, placeholder(name), text)
	}
	return want
}
