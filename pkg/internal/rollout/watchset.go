package rollout

import (
	"context"
	"slices"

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

// watch follows the subjects that are wanted and their Pods, with the other subjects of the same kind and namespace.
func (s *watchSet) watch(ctx context.Context, wanted func(*subject) bool) {
	byKey, byNamespace := map[watchKey][]*subject{}, map[string][]*subject{}
	for _, each := range s.into.subjects {
		if each.rule != nil && each.rule.Skip {
			continue
		}
		key := targetKey(each.Target)
		byKey[key] = append(byKey[key], each)
		if each.selector != nil || each.byOwner {
			byNamespace[key.namespace] = append(byNamespace[key.namespace], each)
		}
	}
	for _, group := range byKey {
		if slices.ContainsFunc(group, wanted) {
			targets := make([]Target, len(group))
			for i, each := range group {
				targets[i] = each.Target
			}
			s.start(ctx, watchTargets(s.cluster, targets))
		}
	}
	for namespace, workloads := range byNamespace {
		if slices.ContainsFunc(workloads, wanted) {
			s.watchPodsOf(ctx, namespace, workloads)
		}
	}
}

func (s *watchSet) watchPodsOf(ctx context.Context, namespace string, workloads []*subject) {
	var selectors, deployments []map[string]string
	for _, each := range workloads {
		if each.selector != nil {
			selectors = append(selectors, each.selector.MatchLabels)
		}
		if each.ref.GroupKind() == manifest.Deployment {
			deployments = append(deployments, each.selector.MatchLabels)
		}
	}
	if len(selectors) < len(workloads) {
		s.start(ctx, watchOwnedPods(s.cluster, namespace, workloads, s.into.index))
	} else {
		s.start(ctx, watchPods(s.cluster, namespace, narrowest(selectors), s.into.index.selects))
	}
	if len(deployments) > 0 {
		owned := func(set metav1.Object) bool { return s.into.controllerOf(set) != nil }
		s.start(ctx, watchReplicaSets(s.cluster, namespace, narrowest(deployments), owned))
	}
}

// watchEverything includes what is done already, which can still break or be changed while the rest comes up.
func (s *watchSet) watchEverything(ctx context.Context) {
	if s.everything {
		return
	}
	s.everything = true
	s.watch(ctx, func(*subject) bool { return true })
	for _, each := range s.into.subjects {
		if each.ref.Namespace != "" {
			s.start(ctx, watchWarnings(s.cluster, each.ref.Namespace))
		}
		if each.ref.GroupKind() == manifest.Claim {
			s.start(ctx, watchClaimEvents(s.cluster, each.ref.Namespace))
		}
	}
}
