package changeset

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Cures returns those of the other entries whose write may make the server accept this one, or its Pod.
//
// It goes by what the refusal says, what the refused object names and what the change alters. A wrong guess costs a
// write that has to be undone, so an object that is only named, such as a workload's ConfigMap, is not enough.
func (e *Entry) Cures(refused error, others []*Entry) []*Entry {
	r := readRefusal(e, refused)
	others = Filter(others, func(other *Entry) bool { return other != e && other.Action != record.Unchanged })
	if cures := Filter(others, r.mayBeCuredBy); len(cures) > 0 {
		return cures
	}
	return Filter(others, r.mayGetMissingObjectFrom)
}

// The server takes a moment to use a new schema or rule. An operator, a webhook or a new kind may take much longer.
const (
	serverDelay     = 5 * time.Second
	controllerDelay = time.Minute
)

// CureDelay returns how long a refusal may last after its cures were written. A long wait ends at the timeout.
func CureDelay(refused error, cures []*Entry, timeout time.Duration) time.Duration {
	makesObjects := func(cure *Entry) bool { return cure.Is(manifest.CRD) || manifest.IsCustom(cure.Ref.GroupKind()) }
	if text := refused.Error(); strings.Contains(text, webhookDown) || missingObject.MatchString(text) && slices.ContainsFunc(cures, makesObjects) {
		return min(controllerDelay, max(timeout, serverDelay))
	}
	return serverDelay
}

const (
	admissionGroup = "admissionregistration.k8s.io"
	webhookDown    = "failed calling webhook"
)

var (
	missingObject = regexp.MustCompile(`(?i)not found|not find|(not|n't) exist|\bno \w+ with name|no such|is missing`)
	takenValue    = regexp.MustCompile(`(?i)\balready\b`)
	// The server opens with the kind and name of the refused object, which say nothing about a cure.
	opening = regexp.MustCompile(`^\S+ "[^"]*" is (invalid|forbidden): `)
)

// implicitRules are the refusals that do not name the object behind them, with the kinds of that object.
var implicitRules = []struct {
	text  *regexp.Regexp
	kinds []schema.GroupKind
}{
	{regexp.MustCompile(`violates PodSecurity`), []schema.GroupKind{manifest.Namespace}},
	{regexp.MustCompile(`attempting to grant RBAC permissions`), []schema.GroupKind{manifest.Role, manifest.ClusterRole}},
	{regexp.MustCompile(`per (Container|Pod|PersistentVolumeClaim) is|or equal to \S+ limit`), []schema.GroupKind{manifest.LimitRange}},
	{regexp.MustCompile(`exceeded quota`), []schema.GroupKind{manifest.Quota}},
	// A quota "fails" a Pod that sets no requests, which a LimitRange can supply.
	{regexp.MustCompile(`failed quota`), []schema.GroupKind{manifest.Quota, manifest.LimitRange}},
}

// refusal is what the server said against an entry.
type refusal struct {
	entry      *Entry
	references []reference
	text       string
	words      map[string]bool
	// ruleKinds is set if one of the implicit rules refused.
	ruleKinds []schema.GroupKind
	// A policy sees only the object, its Namespace and its parameters. A webhook can look up anything.
	byPolicy, byWebhook bool
	// invalid is true if the object is wrong by itself.
	invalid bool
}

func readRefusal(entry *Entry, err error) refusal {
	text := opening.ReplaceAllString(err.Error(), "")
	r := refusal{
		entry: entry, references: referencesOf(entry.Desired), text: text, words: wordsOf(text),
		byPolicy:  strings.Contains(text, "ValidatingAdmissionPolicy"),
		byWebhook: strings.Contains(text, "admission webhook") || strings.Contains(text, webhookDown),
		invalid:   !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err),
	}
	for _, rule := range implicitRules {
		if rule.text.MatchString(text) {
			r.ruleKinds = append(r.ruleKinds, rule.kinds...)
		}
	}
	return r
}

func (r refusal) mayBeCuredBy(other *Entry) bool {
	isOwnNamespace := other.Is(manifest.Namespace) && other.Ref.Name == r.entry.Ref.Namespace
	switch {
	case other.Defines(r.entry), r.isFreedBy(other):
		return true
	case r.ruleKinds != nil && other.Is(manifest.LimitRange, manifest.Quota):
		isNewQuota := other.Is(manifest.Quota) && other.Live == nil
		return other.Is(r.ruleKinds...) && other.Ref.Namespace == r.entry.Ref.Namespace && !isNewQuota
	case r.ruleKinds != nil:
		return other.Is(r.ruleKinds...) && (isOwnNamespace || r.refersTo(other))
	case (r.byPolicy || r.byWebhook) && (isOwnNamespace || other.Ref.Group == admissionGroup):
		return other.Live != nil && (isOwnNamespace || r.names(other) || r.namesWebhookOf(other))
	case r.byWebhook:
		return r.webhookMayLookUp(other)
	case r.byPolicy, r.invalid:
		return false
	case other.Live == nil && r.names(other) && !missingObject.MatchString(r.text):
		return false // Its absence is not the complaint.
	}
	return r.refersTo(other) && r.speaksOf(other)
}

// speaksOf reports whether the refusal has an entry's kind, and its name or no other. A name alone says little,
// since the objects of one app often share it.
func (r refusal) speaksOf(other *Entry) bool {
	isAnotherName := func(value string) bool { return value != r.entry.Ref.Name }
	return r.namesKindOf(other) && (r.names(other) || !slices.ContainsFunc(r.quoted(), isAnotherName))
}

func (r refusal) webhookMayLookUp(other *Entry) bool {
	runsPods := workload.RawTemplate(other.Desired) != nil
	if r.refersTo(other) {
		// A custom resource's own webhook is likely to check its references, whatever words it uses.
		checksReferences := manifest.IsCustom(r.entry.Ref.GroupKind()) && (!runsPods || other.Live == nil || r.names(other))
		return checksReferences || r.speaksOf(other) || r.names(other) && other.Ref.Name != r.entry.Ref.Name
	}
	// A policy engine names its policy, and a webhook that is down its Service. Both also name the refused object.
	isWebhookPart := manifest.IsCustom(other.Ref.GroupKind()) || runsPods && strings.Contains(r.text, webhookDown)
	isOwnWord := other.Ref.Name == r.entry.Ref.Name || hasValue(r.references, other.Ref.Name)
	return r.names(other) && (r.namesKindOf(other) || isWebhookPart && !isOwnWord)
}

// isFreedBy reports whether the other entry gives up a value that only one object may hold, such as a node port.
func (r refusal) isFreedBy(other *Entry) bool {
	if other.Live == nil || !other.Is(r.entry.Ref.GroupKind()) || !takenValue.MatchString(r.text) {
		return false
	}
	return slices.ContainsFunc(r.quoted(), func(value string) bool {
		return hasValue(referencesOf(other.Live), value) && !hasValue(referencesOf(other.Result), value)
	})
}

// mayGetMissingObjectFrom reports whether an operator may make the missing object from the other entry.
func (r refusal) mayGetMissingObjectFrom(other *Entry) bool {
	if !manifest.IsCustom(other.Ref.GroupKind()) || !r.canReach(other) || !missingObject.MatchString(r.text) {
		return false
	}
	return slices.ContainsFunc(r.quoted(), func(name string) bool {
		return strings.Contains(name, other.Ref.Name) || hasValue(referencesOf(other.Desired), name)
	})
}

// quoted returns the values of the refused object that the refusal repeats.
func (r refusal) quoted() []string {
	var values []string
	for _, ref := range r.references {
		if r.words[ref.value] {
			values = append(values, ref.value)
		}
	}
	return values
}

func (r refusal) refersTo(other *Entry) bool {
	// In a built-in object, the field's name tells what it refers to.
	anyKind := manifest.IsCustom(r.entry.Ref.GroupKind())
	return r.canReach(other) && slices.ContainsFunc(r.references, func(ref reference) bool {
		return ref.mayName(other.Ref, anyKind)
	})
}

func (r refusal) canReach(other *Entry) bool {
	namespace := other.Ref.Namespace
	return namespace == "" || namespace == r.entry.Ref.Namespace || hasValue(r.references, namespace)
}

func (r refusal) names(other *Entry) bool { return r.words[other.Ref.Name] }

func (r refusal) namesKindOf(other *Entry) bool {
	return strings.Contains(lettersOf(r.text), lettersOf(other.Ref.Kind))
}

func (r refusal) namesWebhookOf(configuration *Entry) bool {
	return slices.ContainsFunc(manifest.MapsAt(configuration.Live.Object, "webhooks"), func(webhook map[string]any) bool {
		return r.words[fmt.Sprint(webhook["name"])]
	})
}

// Defines reports whether this entry is the CRD of the other's kind.
func (e *Entry) Defines(other *Entry) bool {
	return e.Is(manifest.CRD) && e.Ref.Name == other.Resource.GroupResource().String()
}
