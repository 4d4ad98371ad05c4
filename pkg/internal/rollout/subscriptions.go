package rollout

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

const inboxSize = 1024

// subscriptions starts one feed for each topic, and knows which of them are up to date.
type subscriptions struct {
	cluster *kube.Cluster
	into    *world
	inbox   chan news

	everything               bool
	started, listed, refused map[topic]bool
	// behind holds the feeds that have yet to list (nil), or that cannot just now.
	behind map[topic]error
}

func newSubscriptions(cluster *kube.Cluster, into *world) *subscriptions {
	return &subscriptions{
		cluster: cluster,
		into:    into,
		inbox:   make(chan news, inboxSize),
		started: map[topic]bool{},
		listed:  map[topic]bool{},
		refused: map[topic]bool{},
		behind:  map[topic]error{},
	}
}

func (s *subscriptions) upToDate() bool { return len(s.behind) == 0 }

func (s *subscriptions) receive(message news) {
	for _, next := range message.changes {
		s.into.file(next)
	}
	if message.err != nil && !message.refused {
		if holdsUpVerdicts(message.topic) {
			s.behind[message.topic] = message.err
		}
		return
	}
	delete(s.behind, message.topic)
	if s.listed[message.topic] {
		return
	}
	s.listed[message.topic], s.refused[message.topic] = !message.refused, message.refused
	// That a list was empty, or refused, is news too.
	for _, each := range s.into.subjects {
		if each.ref.Namespace == message.namespace {
			s.into.dirty[each] = true
		}
	}
}

// Warnings only explain a failure, and a busy namespace has many: success does not wait for them.
func holdsUpVerdicts(about topic) bool { return about.resource != warningsTopic }

func (s *subscriptions) start(ctx context.Context, f *feed) {
	if s.started[f.topic] {
		return
	}
	s.started[f.topic] = true
	if holdsUpVerdicts(f.topic) {
		s.behind[f.topic] = nil
	}
	go f.run(ctx, s.inbox)
}

// followPodsInUse follows the Pods of each namespace in which a workload has, or should have, any.
func (s *subscriptions) followPodsInUse(ctx context.Context) {
	namespaces := map[string]bool{}
	for _, each := range s.into.subjects {
		if each.selector != nil && !each.verdict.idle {
			namespaces[each.ref.Namespace] = true
		}
	}
	s.followPods(ctx, func(namespace string) bool { return namespaces[namespace] })
}

func (s *subscriptions) followPods(ctx context.Context, in func(namespace string) bool) {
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
		s.start(ctx, podFeed(s.cluster, namespace, narrowest(sets), selected))
	}
	for namespace, sets := range deployments {
		owned := func(set metav1.Object) bool { return s.into.controllerOf(set) != nil }
		s.start(ctx, replicaSetFeed(s.cluster, namespace, narrowest(sets), owned))
	}
}

// followEverything includes what is done already, which can still break or be changed while the rest comes up.
func (s *subscriptions) followEverything(ctx context.Context) {
	if s.everything {
		return
	}
	s.everything = true
	s.followPods(ctx, func(string) bool { return true })
	targets := map[topic][]Target{}
	for _, each := range s.into.subjects {
		about := targetTopic(each.Target)
		targets[about] = append(targets[about], each.Target)
	}
	for about, group := range targets {
		s.start(ctx, targetFeed(s.cluster, group))
		if about.namespace != "" {
			s.start(ctx, warningFeed(s.cluster, about.namespace))
		}
		if group[0].Resource.GroupKind() == manifest.Claim {
			s.start(ctx, claimEventFeed(s.cluster, about.namespace))
		}
	}
}
