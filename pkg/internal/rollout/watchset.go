package rollout

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

const updateBuffer = 1024

// watchSet starts one watcher for each resource and namespace, and knows which of them are up to date.
type watchSet struct {
	cluster *kube.Cluster
	into    *cache
	updates chan update

	everything               bool
	started, listed, refused map[watchKey]bool
	// unsynced holds the watchers that have yet to list (nil), or that cannot just now.
	unsynced map[watchKey]error
}

func newWatchSet(cluster *kube.Cluster, into *cache) *watchSet {
	return &watchSet{
		cluster:  cluster,
		into:     into,
		updates:  make(chan update, updateBuffer),
		started:  map[watchKey]bool{},
		listed:   map[watchKey]bool{},
		refused:  map[watchKey]bool{},
		unsynced: map[watchKey]error{},
	}
}

func (s *watchSet) synced() bool { return len(s.unsynced) == 0 }

func (s *watchSet) receive(message update) {
	for _, next := range message.changes {
		s.into.store(next)
	}
	if message.err != nil && !message.refused {
		if mustSync(message.watchKey) {
			s.unsynced[message.watchKey] = message.err
		}
		return
	}
	delete(s.unsynced, message.watchKey)
	if s.listed[message.watchKey] {
		return
	}
	s.listed[message.watchKey], s.refused[message.watchKey] = !message.refused, message.refused
	// That a list was empty, or refused, can change a verdict too.
	for _, each := range s.into.subjects {
		if each.ref.Namespace == message.namespace {
			s.into.dirty[each] = true
		}
	}
}

// Warnings only explain a failure, and a busy namespace has many: success does not wait for them.
func mustSync(about watchKey) bool { return about.resource != warningsResource }

func (s *watchSet) start(ctx context.Context, w *watcher) {
	if s.started[w.watchKey] {
		return
	}
	s.started[w.watchKey] = true
	if mustSync(w.watchKey) {
		s.unsynced[w.watchKey] = nil
	}
	go w.run(ctx, s.updates)
}

// followPodsInUse follows the Pods of each namespace in which a workload has, or should have, any.
func (s *watchSet) followPodsInUse(ctx context.Context) {
	namespaces := map[string]bool{}
	for _, each := range s.into.subjects {
		if each.selector != nil && !each.verdict.idle {
			namespaces[each.ref.Namespace] = true
		}
	}
	s.followPods(ctx, func(namespace string) bool { return namespaces[namespace] })
}

func (s *watchSet) followPods(ctx context.Context, in func(namespace string) bool) {
	workloads, deployments := map[string][]map[string]string{}, map[string][]map[string]string{}
	for _, each := range s.into.subjects {
		if namespace := each.ref.Namespace; each.selector != nil && in(namespace) {
			workloads[namespace] = append(workloads[namespace], each.selector.MatchLabels)
			if each.ref.GroupKind() == manifest.Deployment {
				deployments[namespace] = append(deployments[namespace], each.selector.MatchLabels)
			}
		}
	}
	for namespace, sets := range workloads {
		selected := func(pod metav1.Object) bool { return len(s.into.index.selecting(pod)) > 0 }
		s.start(ctx, watchPods(s.cluster, namespace, narrowest(sets), selected))
	}
	for namespace, sets := range deployments {
		owned := func(set metav1.Object) bool { return s.into.controllerOf(set) != nil }
		s.start(ctx, watchReplicaSets(s.cluster, namespace, narrowest(sets), owned))
	}
}

// followEverything includes what is done already, which can still break or be changed while the rest comes up.
func (s *watchSet) followEverything(ctx context.Context) {
	if s.everything {
		return
	}
	s.everything = true
	s.followPods(ctx, func(string) bool { return true })
	targets := map[watchKey][]Target{}
	for _, each := range s.into.subjects {
		about := targetKey(each.Target)
		targets[about] = append(targets[about], each.Target)
	}
	for about, group := range targets {
		s.start(ctx, watchTargets(s.cluster, group))
		if about.namespace != "" {
			s.start(ctx, watchWarnings(s.cluster, about.namespace))
		}
		if group[0].Resource.GroupKind() == manifest.Claim {
			s.start(ctx, watchClaimEvents(s.cluster, about.namespace))
		}
	}
}
