package life

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/kubectl-kz/kubectl-kz/test/harness"
)

const storeLabel = "kubectl-kz/store"

var (
	valuePattern     = regexp.MustCompile(`value\d+`)
	generatedPattern = regexp.MustCompile(`settings-\w+`)
)

// snapshot holds the namespace's objects by Kind/name, without those in which kz stores its releases.
type snapshot map[string]liveObject

type liveObject struct {
	uid, value string
	// uses is the generated ConfigMap of a CronJob.
	uses string
}

func (l *life) client(kind string) dynamic.ResourceInterface {
	client, err := dynamic.NewForConfig(l.harness.API)
	harness.Must(l.t, err)
	resource := schema.GroupVersionResource{Version: "v1", Resource: strings.ToLower(kind) + "s"}
	if strings.HasSuffix(kind, "Job") {
		resource.Group = "batch"
	}
	return client.Resource(resource).Namespace(l.Namespace)
}

func (l *life) list(kind, selector string) []unstructured.Unstructured {
	list, err := l.client(kind).List(l.t.Context(), metav1.ListOptions{LabelSelector: selector})
	harness.Must(l.t, err)
	return list.Items
}

func (l *life) snapshot() snapshot {
	objects := snapshot{}
	for kind := range templates {
		for _, object := range l.list(kind, "!"+storeLabel) {
			if object.GetDeletionTimestamp() != nil {
				continue
			}
			content := fmt.Sprint(object.Object["data"], object.Object["spec"])
			if encoded, _, _ := unstructured.NestedString(object.Object, "data", "key"); kind == "Secret" {
				decoded, err := base64.StdEncoding.DecodeString(encoded)
				harness.Must(l.t, err)
				content = string(decoded)
			}
			live := liveObject{uid: string(object.GetUID()), value: valuePattern.FindString(content)}
			if name := generatedPattern.FindString(content); name != "" {
				live.uses = "ConfigMap/" + name
			}
			objects[kind+"/"+object.GetName()] = live
		}
	}
	return objects
}

// generatedFor returns the name of the generated ConfigMap with a value, if it exists.
func (s snapshot) generatedFor(value string) (names []string) {
	for name, object := range s {
		if isGenerated(name) && object.value == value {
			names = append(names, name)
		}
	}
	return names
}

// stored returns the names of what kz keeps of a release. what is a list of values of the store label.
func (l *life) stored(r *release, what string) (names []string) {
	for _, kind := range []string{"ConfigMap", "Secret"} {
		for _, object := range l.list(kind, fmt.Sprintf("kubectl-kz/release=%s,%s in (%s)", r.name, storeLabel, what)) {
			names = append(names, object.GetName())
		}
	}
	return names
}

func (r *release) stateName() string { return "kz." + r.name + ".state" }

func (r *release) manifestName(number int) string {
	return fmt.Sprintf("kz.%s.revision.%d", r.name, number)
}
