package change

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/journal"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/store"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

func readPlan(path string) (*record.Record, error) {
	if path == "" {
		return nil, nil //nolint:nilnil // Without --plan there is none.
	}
	stored, err := store.ReadFile(path)
	if err == nil {
		err = stored.CheckUnedited()
	}
	if err != nil {
		return nil, fmt.Errorf("--plan: %w", err)
	}
	if plan := stored.Record; plan.Command != "ship" || !plan.DryRun || plan.Outcome != record.Succeeded {
		return nil, fmt.Errorf("--plan: %s is not the record of a dry-run that passed; make one with 'ship --dry-run --record FILE'", path)
	}
	return stored.Record, nil
}

// approval is what ties a plan to one change in one cluster.
type approval struct {
	server, release, namespace string
	digest, seal               string
	objects                    []record.Object
	phases                     []record.Phase
	hooks                      []record.Hook
}

// holdToPlan adds to a plan's record what ties it to the cluster, and refuses a run that departs from its plan.
func holdToPlan(ctx context.Context, r *run, s *shipment) error {
	if !s.options.DryRun && s.approved == nil {
		return nil
	}
	p := s.change
	now := approval{server: r.cluster.Server, release: p.release.Name, namespace: p.release.Namespace, digest: p.digest, objects: describe(p)}
	now.phases, now.hooks = describePhases(p.schedule), describeHooks(p.hooks)
	for i, entry := range p.entries() {
		now.objects[i].LiveDigest = manifest.Digest(plannedLive(entry))
	}
	var sealErr error
	now.seal, sealErr = seal(ctx, r.cluster, p)
	r.journal.SetObjects(now.objects)
	r.journal.Set(func(rec *record.Record) { rec.Render.Seal = now.seal })
	if s.approved == nil {
		if sealErr != nil && s.options.Record.File != "" {
			r.journal.Warnf(record.StageDiff, "ship --plan will refuse this plan: %v", sealErr)
		}
		return nil
	}
	if sealErr != nil {
		return sealErr
	}
	r.journal.Set(func(rec *record.Record) { rec.Release.Plan = s.approved.ID })
	if departures := departures(s.approved, now); len(departures) > 0 {
		return fmt.Errorf("this is no longer the change that plan %s describes\n  %s\n    next: make a new plan with 'ship --dry-run --record FILE'",
			s.approved.ID, strings.Join(departures, "\n  "))
	}
	return nil
}

// plannedLive returns the live object as a plan covers it: without an autoscaler's count, which moves by itself and
// which the change does not touch, and with the values marked that secret ones replace.
func plannedLive(entry *changeset.Entry) *unstructured.Unstructured {
	if entry.Live == nil || entry.Desired == nil {
		return entry.Live
	}
	live := entry.Live.DeepCopy()
	if entry.Autoscaled {
		unstructured.RemoveNestedField(live.Object, "spec", "replicas")
	}
	manifest.MarkSecret(live, manifest.MarkedSecret(entry.Desired))
	return live
}

// seal covers the rendered and the live content of each object with secret values. A plain digest would let a reader of the plan guess
// short ones, so its key is a random UID that only the cluster knows.
func seal(ctx context.Context, cluster *kube.Cluster, p *proposal) (string, error) {
	secrets := changeset.Filter(p.entries(), func(entry *changeset.Entry) bool {
		return manifest.HoldsSecrets(entry.Desired) || manifest.HoldsSecrets(entry.Live)
	})
	if len(secrets) == 0 {
		return "", nil
	}
	var anchor metav1.Object
	anchor, err := cluster.Typed.CoreV1().ServiceAccounts(p.release.Namespace).Get(ctx, "default", metav1.GetOptions{})
	if kube.IsRefusal(err) {
		var otherErr error
		if anchor, otherErr = cluster.Typed.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{}); otherErr == nil {
			err = nil
		}
	}
	if err != nil {
		return "", fmt.Errorf("cannot read the namespace's default ServiceAccount, whose UID a plan needs to check Secret values: %w", err)
	}
	mac := hmac.New(sha256.New, []byte(anchor.GetUID()))
	encoder := json.NewEncoder(mac)
	for _, secret := range secrets {
		if err := errors.Join(encoder.Encode(manifest.Content(secret.Desired)), encoder.Encode(manifest.Content(plannedLive(secret)))); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(mac.Sum(nil)), nil
}

// departures lists the ways in which a run differs from its plan.
func departures(plan *record.Record, now approval) []string {
	switch {
	case plan.Cluster.Server != now.server:
		return []string{"the plan is for the cluster at " + plan.Cluster.Server}
	case plan.Release.Name != now.release || plan.Release.Namespace != now.namespace:
		return []string{fmt.Sprintf("the plan is for release %s in namespace %s", plan.Release.Name, plan.Release.Namespace)}
	}
	var found []string
	if plan.Render.Digest != now.digest {
		found = append(found, "the overlay renders differently")
	}
	planned := map[manifest.Ref]record.Object{}
	for _, object := range plan.Objects {
		planned[journal.RefOf(object)] = object
	}
	for _, object := range now.objects {
		ref := journal.RefOf(object)
		if departure := departure(planned[ref], object); departure != "" && (!runsHook(plan.Hooks, ref) || !runsHook(now.hooks, ref)) {
			found = append(found, ref.String()+" "+departure)
		}
		delete(planned, ref)
	}
	for _, ref := range slices.SortedFunc(maps.Keys(planned), manifest.Ref.Compare) {
		found = append(found, fmt.Sprintf("%s is in the plan (%s) and not in this change", ref, planned[ref].Action))
	}
	samePhase := func(a, b record.Phase) bool { return a.Name == b.Name && slices.Equal(a.Objects, b.Objects) }
	if len(found) == 0 && !slices.EqualFunc(plan.Phases, now.phases, samePhase) {
		found = append(found, "the plan writes the objects in another order")
	}
	if len(found) == 0 && plan.Render.Seal != now.seal {
		found = append(found, "a secret value has changed, in the overlay or in the cluster")
	}
	return found
}

// runsHook lets a plan hold while the hook of the last ship ends, or deletes itself.
func runsHook(hooks []record.Hook, ref manifest.Ref) bool {
	return slices.ContainsFunc(hooks, func(hook record.Hook) bool {
		return hook.Runs && hook.Kind == manifest.Job.Kind && hook.Kind == ref.Kind && hook.Namespace == ref.Namespace && hook.Name == ref.Name
	})
}

func departure(planned, now record.Object) string {
	switch {
	case planned.Action == "":
		return fmt.Sprintf("is not in the plan (%s)", now.Action)
	case planned.UID != "" && now.UID == "":
		return "has been deleted from the cluster"
	case planned.UID != now.UID:
		return "has been created in the cluster"
	case planned.LiveDigest != now.LiveDigest:
		return "has changed in the cluster"
	case planned.Action != now.Action:
		return fmt.Sprintf("was planned as %q and would be %q", planned.Action, now.Action)
	case now.Restart && !planned.Restart:
		return "would be restarted, and the plan does not say so"
	}
	return ""
}
