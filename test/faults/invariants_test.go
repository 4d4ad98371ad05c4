package faults

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/kubectl-kz/kubectl-kz/pkg/record"
	"github.com/kubectl-kz/kubectl-kz/test/harness"
)

const retired = "ConfigMap/retired"

// snapshot holds the namespace's objects by Kind/name, without kz's own bookkeeping.
type snapshot map[string]state

type state struct{ uid, content string }

func (tr *trial) snapshot() snapshot {
	client, err := dynamic.NewForConfig(tr.harness.API)
	harness.Must(tr.t, err)
	objects := snapshot{}
	for resource, group := range map[string]string{"configmaps": "", "secrets": "", "services": "", "deployments": "apps", "cronjobs": "batch", "jobs": "batch"} {
		list, err := client.Resource(schema.GroupVersionResource{Group: group, Version: "v1", Resource: resource}).
			Namespace(tr.Namespace).List(tr.t.Context(), metav1.ListOptions{LabelSelector: "!kubectl-kz/store"})
		harness.Must(tr.t, err)
		for _, object := range list.Items {
			objects[object.GetKind()+"/"+object.GetName()] = state{string(object.GetUID()), fmt.Sprint(object.Object["data"], object.Object["spec"])}
		}
	}
	return objects
}

// orphan names the generated ConfigMap that nothing uses, or is empty if that is gone.
func (s snapshot) orphan() string {
	for name, object := range s {
		if strings.Contains(object.content, "LEVEL:orphan") {
			return name
		}
	}
	return ""
}

func (tr *trial) check() {
	tr.after = tr.snapshot()
	tr.unwell = tr.runsNewVersion()
	tr.story.check(tr)
}

func (tr *trial) checkShip() {
	tr.checkRun()
	tr.checkNextShipConverges("new")
}

// checkRun is for a command that sets out for the values of the overlay "new".
func (tr *trial) checkRun() {
	tr.checkExitCode()
	tr.checkDeletions()
	tr.checkRecord()
	tr.checkHistory()
}

func (tr *trial) checkNextShipConverges(overlay string) {
	tr.runAgain(shipArguments(overlay))
	final := tr.snapshot()
	if err := tr.runsNewVersion(); err != nil || final[retired].uid != "" || final.orphan() != "" {
		tr.t.Errorf("the next ship did not converge: %v; the namespace has %v", err, slices.Sorted(maps.Keys(final)))
	}
	tr.checkOnlyRubbishIsGone(final)
}

func (tr *trial) checkExitCode() {
	switch tr.exitCode {
	case 0:
		if tr.unwell != nil || tr.after[retired].uid != "" {
			tr.t.Errorf("a false success: %v; the namespace has %v", tr.unwell, slices.Sorted(maps.Keys(tr.after)))
		}
	case 4:
		if !maps.Equal(tr.before, tr.after) {
			tr.t.Error("exit code 4 says that nothing changed, but something did")
		}
	case 2, 5, 6, 7, 8, 9, harness.ExitKilled:
	default:
		tr.t.Errorf("exit code %d fits no fault of the cluster", tr.exitCode)
	}
	for _, secret := range []string{"first-password", "second-password"} {
		if strings.Contains(tr.output, secret) || strings.Contains(tr.output, base64.RawStdEncoding.EncodeToString([]byte(secret))) {
			tr.t.Errorf("the output shows %s", secret)
		}
	}
}

// runsNewVersion returns nil if the Deployment has rolled out and its Pods hold the values of the overlay "new".
func (tr *trial) runsNewVersion() error {
	web, err := tr.harness.Client.AppsV1().Deployments(tr.Namespace).Get(tr.t.Context(), "web", metav1.GetOptions{})
	if err != nil {
		return err
	}
	if s := web.Status; s.ObservedGeneration != web.Generation || s.Replicas != 1 || s.UpdatedReplicas != 1 || s.AvailableReplicas != 1 {
		return fmt.Errorf("the Deployment has not rolled out: %+v", s)
	}
	pods, err := tr.harness.Client.CoreV1().Pods(tr.Namespace).List(tr.t.Context(), metav1.ListOptions{LabelSelector: "app=web"})
	if err != nil {
		return err
	}
	var values []string
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp == nil {
			values = append(values, tr.kubectl("exec", pod.Name, "--", "sh", "-c", "echo $LEVEL $FLAG $PASSWORD"))
		}
	}
	if !slices.Equal(values, []string{"new new second-password\n"}) {
		return fmt.Errorf("the Pods hold %q", values)
	}
	return nil
}

func (tr *trial) checkDeletions() {
	tr.checkOnlyRubbishIsGone(tr.after)
	if tr.unwell != nil && (tr.before[retired] != tr.after[retired] || tr.after.orphan() == "") {
		tr.t.Errorf("it deleted something though the release is not well: %v", tr.unwell)
	}
}

// checkOnlyRubbishIsGone covers the ConfigMaps of the old ReplicaSet and of the CronJob, among the rest.
func (tr *trial) checkOnlyRubbishIsGone(now snapshot) {
	for name, object := range tr.before {
		if name != retired && name != tr.before.orphan() && now[name].uid != object.uid {
			tr.t.Errorf("%s was deleted", name)
		}
	}
}

func (tr *trial) record() *record.Record {
	text, err := os.ReadFile(tr.recordFile)
	harness.Must(tr.t, err)
	rec, err := tr.harness.ParseRecord(text)
	harness.Must(tr.t, err)
	return rec
}

func (tr *trial) checkRecord() {
	rec := tr.record()
	switch {
	case tr.exitCode != harness.ExitKilled && (rec.Outcome == record.Running || rec.ExitCode != tr.exitCode):
		tr.t.Errorf("the record says %s with exit code %d", rec.Outcome, rec.ExitCode)
	case rec.Outcome == record.Succeeded && rec.Command != "delete" && tr.unwell != nil:
		tr.t.Error("the record claims a false success")
	}

	// Each write that the record is sure of happened, and it admits to each that happened.
	admitted := map[string]bool{}
	claim := func(name string, sure, possible bool) {
		admitted[name] = admitted[name] || sure || possible
		if sure && tr.before[name] == tr.after[name] {
			tr.t.Errorf("the record says that %s was written, but it is as before", name)
		}
	}
	for _, object := range rec.Objects {
		claim(object.Kind+"/"+object.Name, object.Applied && object.Action != record.Unchanged, object.InDoubt)
	}
	for _, entry := range rec.Cleanup {
		name := entry.Kind + "/" + entry.Name
		claim(name, entry.Action == record.Deleted, entry.Action == record.ToDelete)
		if _, exists := tr.after[name]; !exists && name == tr.before.orphan() && entry.Content == nil {
			tr.t.Errorf("%s is gone, and the record cannot restore it", name)
		}
	}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(tr.before)), slices.Collect(maps.Keys(tr.after))) {
		if tr.before[name] != tr.after[name] && !admitted[name] {
			tr.t.Errorf("%s changed, and the record does not say so", name)
			admitted[name] = true
		}
	}
}

// checkHistory reads the records in the cluster, which no fault may leave unreadable or too hopeful.
func (tr *trial) checkHistory() {
	output, err := tr.Command(tr.t.Context(), "testdata", "kubectl", "kz", "history", "--name", "web", "-o", "json").Output()
	var history []struct{ Outcome record.Outcome }
	if err := errors.Join(err, json.Unmarshal(output, &history)); err != nil || len(history) < len(tr.story.before) {
		tr.t.Fatalf("history failed or lacks a run: %v\n%s", err, output)
	}
	history = history[len(tr.story.before):]
	if len(history) > 0 && history[0].Outcome == record.Succeeded && tr.unwell != nil {
		tr.t.Error("the history claims a false success")
	}
}
