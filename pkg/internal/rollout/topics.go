package rollout

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// The topics that tell about the release's objects, as messages name them.
const (
	podsTopic        = "Pods"
	replicaSetsTopic = "ReplicaSets"
	warningsTopic    = "Events"
	claimEventsTopic = "Events of claims"
)

const replayLimit = 5 * time.Second

func targetTopic(target Target) topic {
	return topic{resource: target.Resource.GroupResource().String(), namespace: target.Object.GetNamespace()}
}

// targetFeed follows targets that share a resource and a namespace. A successor of the same name is not the target.
func targetFeed(cluster *kube.Cluster, targets []Target) *feed {
	first := targets[0]
	var filter metav1.ListOptions
	if len(targets) == 1 {
		filter.FieldSelector = named(first.Object)
	}
	uids := map[types.UID]bool{}
	from := cluster.Dynamic.Resource(first.Resource.GroupVersionResource).Namespace(first.Object.GetNamespace())
	f := newFeed(targetTopic(first), from, filter, func(object metav1.Object) bool { return uids[object.GetUID()] })
	for _, target := range targets {
		uids[target.Object.GetUID()] = true
		f.known[target.Object.GetUID()] = target.Object
	}
	f.list = func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		list, err := from.List(ctx, options)
		if apierrors.IsForbidden(err) {
			return getEach(ctx, cluster, targets)
		}
		return list, err
	}
	if kind := first.Resource.GroupKind(); kind == manifest.Job || kind == manifest.Pod {
		f.lastState = f.replay
	}
	return f
}

func named(object metav1.Object) string {
	return fields.OneTermEqualSelector(metav1.ObjectNameField, object.GetName()).String()
}

// getEach stands in for a list, under a role that may only get.
func getEach(ctx context.Context, cluster *kube.Cluster, targets []Target) (*unstructured.UnstructuredList, error) {
	names := make([]string, len(targets))
	for i, target := range targets {
		names[i] = target.Object.GetName()
	}
	list := &unstructured.UnstructuredList{}
	for _, answer := range cluster.GetAll(ctx, targets[0].Resource, targets[0].Object.GetNamespace(), names) {
		if answer.Err != nil {
			return nil, answer.Err
		}
		if answer.Object != nil {
			list.Items = append(list.Items, *answer.Object)
		}
	}
	return list, nil
}

// replay reads a deleted object's history from the last version seen, to learn whether a Job that removed
// itself had succeeded. It returns the latest state that it could get.
func (f *feed) replay(ctx context.Context, object metav1.Object) metav1.Object {
	ctx, cancel := context.WithTimeout(ctx, replayLimit)
	defer cancel()
	for attempts := 3; attempts > 0 && ctx.Err() == nil; attempts-- {
		since := metav1.ListOptions{FieldSelector: named(object), ResourceVersion: object.GetResourceVersion()}
		for next := range f.stream(ctx, since) {
			if object = next.object; next.gone {
				return object
			}
		}
	}
	return object
}

func podFeed(cluster *kube.Cluster, namespace, labelSelector string, wants func(metav1.Object) bool) *feed {
	filter := metav1.ListOptions{LabelSelector: labelSelector}
	return newFeed(topic{podsTopic, namespace}, cluster.Typed.CoreV1().Pods(namespace), filter, wants)
}

// replicaSetFeed leaves out the empty ReplicaSets of past revisions, which are most of them.
func replicaSetFeed(cluster *kube.Cluster, namespace, labelSelector string, owned func(metav1.Object) bool) *feed {
	filter := metav1.ListOptions{LabelSelector: labelSelector}
	return newFeed(topic{replicaSetsTopic, namespace}, cluster.Typed.AppsV1().ReplicaSets(namespace), filter,
		func(object metav1.Object) bool {
			set, ok := object.(*appsv1.ReplicaSet)
			return ok && owned(set) && (desired(set.Spec.Replicas) > 0 || set.Status.Replicas > 0)
		})
}

func warningFeed(cluster *kube.Cluster, namespace string) *feed {
	return eventFeed(cluster, topic{warningsTopic, namespace}, fields.Set{"type": corev1.EventTypeWarning})
}

// claimEventFeed is the only way to learn that a claim waits for a Pod: the edit role cannot read its StorageClass.
func claimEventFeed(cluster *kube.Cluster, namespace string) *feed {
	selector := fields.Set{"type": corev1.EventTypeNormal, "involvedObject.kind": manifest.Claim.Kind}
	return eventFeed(cluster, topic{claimEventsTopic, namespace}, selector)
}

func eventFeed(cluster *kube.Cluster, about topic, selector fields.Set) *feed {
	filter := metav1.ListOptions{FieldSelector: selector.String()}
	return newFeed(about, cluster.Typed.CoreV1().Events(about.namespace), filter, func(metav1.Object) bool { return true })
}
