package life

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/test/harness"
)

const (
	historyLimit = 4
	// common is an object that both releases may declare. They take it from each other with --adopt.
	common = "ConfigMap/common"
	// sharedValue gives both releases the same generated ConfigMap.
	sharedValue = "value0"
	// failingValue makes the hook fail.
	failingValue = "value00"
)

// templates take a name and a value. Only the hook has Pods, so that a step takes little time.
var templates = map[string]string{
	"ConfigMap":      `{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME}, data: {key: VALUE}}`,
	"Secret":         `{apiVersion: v1, kind: Secret, metadata: {name: NAME}, stringData: {key: VALUE}}`,
	"ServiceAccount": `{apiVersion: v1, kind: ServiceAccount, metadata: {name: NAME}}`,
	"Service": `{apiVersion: v1, kind: Service, metadata: {name: NAME, annotations: {kubectl-kz/wave: "1"}},
  spec: {type: ExternalName, externalName: VALUE.kz.test}}`,
	"CronJob": `{apiVersion: batch/v1, kind: CronJob, metadata: {name: NAME}, spec: {schedule: "@yearly", suspend: true, jobTemplate: {spec: {template:
  {spec: {restartPolicy: Never, containers: [{name: main, image: "kz.test/app:VALUE", envFrom: [{configMapRef: {name: settings}}]}]}}}}}}`,
	"Job": `{apiVersion: batch/v1, kind: Job, metadata: {name: NAME, annotations: {kubectl-kz/run: before}}, spec: {backoffLimit: 0, template:
  {spec: {restartPolicy: Never, containers: [{name: main, image: "busybox:1.35", command: [test, VALUE, "!=", ` + failingValue + `]}]}}}}`,
}

// manifest holds the value of each object by Kind/name. The generated ConfigMap comes with the CronJob, and has its value.
type manifest map[string]string

func kindOf(object string) string {
	kind, _, _ := strings.Cut(object, "/")
	return kind
}
func nameOf(object string) string { return object[strings.Index(object, "/")+1:] }

func isHook(object string) bool      { return kindOf(object) == "Job" }
func isGenerated(object string) bool { return strings.HasPrefix(object, "ConfigMap/settings-") }

func render(object, value string) string {
	return strings.NewReplacer("NAME", nameOf(object), "VALUE", value).Replace(templates[kindOf(object)])
}

func (r *release) object(kind string) string { return kind + "/" + r.name }

// editOverlay adds, removes and changes a few objects, as one commit does.
func (l *life) editOverlay(r *release) {
	next := maps.Clone(r.overlay)
	for _, object := range []string{r.object("Secret"), r.object("ServiceAccount"), r.object("Service"), r.object("CronJob"), common} {
		switch _, declared := next[object]; {
		case !l.oneIn(3):
		case declared && l.oneIn(2):
			delete(next, object)
		case kindOf(object) == "ServiceAccount":
			next[object] = ""
		case kindOf(object) == "CronJob" && l.oneIn(2):
			next[object] = sharedValue
		default:
			next[object] = l.newValue()
		}
	}
	if delete(next, r.object("Job")); l.oneIn(6) {
		next[r.object("Job")] = l.newValue()
	}
	if object := r.object("ConfigMap"); next[object] == "" || l.oneIn(2) {
		next[object] = l.newValue()
	}
	r.overlay = next
}

func (l *life) writeOverlay(r *release, objects manifest, probes string) {
	var documents []string
	for _, object := range slices.Sorted(maps.Keys(objects)) {
		documents = append(documents, "---\n"+render(object, objects[object]))
	}
	kustomization := "resources: [objects.yaml]\n"
	if value, declared := objects[r.object("CronJob")]; declared {
		kustomization += "configMapGenerator: [{name: settings, literals: [key=" + value + "]}]\n"
	}
	harness.Must(l.t, os.MkdirAll(l.path(r.name), 0o700))
	for file, text := range map[string]string{
		"objects.yaml": strings.Join(documents, "\n"), "kustomization.yaml": kustomization,
		"kz.yaml": fmt.Sprintf("name: %s\nhistoryLimit: %d\nprobes: [%s]\n", r.name, historyLimit, probes),
	} {
		harness.Must(l.t, os.WriteFile(l.path(r.name, file), []byte(text), 0o600))
	}
}
