package health

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/effective"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// problem is what is wrong with the Pods of one top owner in one namespace.
type problem struct {
	record.Problem
	owner workload.Owner
	// cached is true if kubelets may give new Pods the stale values too.
	cached bool
}

// groupProblems groups a check's findings by top owner. Pods that could not start again come first.
func groupProblems(groups []effective.Group, missing []effective.Missing, owners map[manifest.Ref]workload.Owner) []*problem {
	type key struct {
		owner     manifest.Ref
		namespace string // The owner may have none.
	}
	problems := map[key]*problem{}
	problemOf := func(ref manifest.Ref, namespace string) *problem {
		k, owner := key{ref, namespace}, owners[ref]
		if problems[k] == nil {
			problems[k] = &problem{owner: owner, Problem: record.Problem{Namespace: namespace, Workload: ref.String(), ManagedBy: managedBy(owner.Metadata)}}
		}
		return problems[k]
	}
	for _, group := range groups {
		if group.IsStale() {
			p := problemOf(group.Workload, group.Namespace)
			p.StalePods, p.cached = append(p.StalePods, group.Pods...), p.cached || group.IsCached()
		}
	}
	for _, m := range missing {
		problemOf(m.Workload, m.Source.Namespace).addMissing(m)
	}
	for _, p := range problems {
		p.StalePods = slices.Compact(slices.Sorted(slices.Values(p.StalePods)))
	}
	return slices.SortedFunc(maps.Values(problems), func(a, b *problem) int {
		return cmp.Or(min(len(b.Missing), 1)-min(len(a.Missing), 1), cmp.Compare(a.Namespace, b.Namespace), a.owner.Compare(b.owner.Ref))
	})
}

func (p *problem) addMissing(m effective.Missing) {
	i := slices.IndexFunc(p.Missing, func(other record.Missing) bool { return other.Source == m.Source.String() && other.Key == m.Key })
	if i < 0 {
		i, p.Missing = len(p.Missing), append(p.Missing, record.Missing{Source: m.Source.String(), Key: m.Key})
	}
	p.Missing[i].Pods = append(p.Missing[i].Pods, m.Pod)
}

// advise says what to do about each problem.
func (c *Checker) advise(ctx context.Context, problems []*problem) []record.Problem {
	advised := make([]record.Problem, len(problems))
	kube.Each(problems, func(i int, p *problem) {
		if len(p.Missing) > 0 {
			p.Fix, p.Command = restoreAdvice(p)
		} else {
			p.Fix, p.Command = restartAdvice(p, c.readBuiltIn(ctx, p.owner), time.Now())
		}
		// A Secret may hold a word of the command, and a masked command could not be run.
		c.Secrets.AddName(p.Command + " " + p.ManagedBy)
		advised[i] = p.Problem
	})
	return advised
}

// readBuiltIn returns nil unless the owner is a built-in workload that can be read.
func (c *Checker) readBuiltIn(ctx context.Context, owner workload.Owner) *unstructured.Unstructured {
	if !slices.Contains(workload.Kinds(), owner.GroupKind()) || owner.Metadata == nil {
		return nil
	}
	object, _ := c.Cluster.Get(ctx, kube.BuiltIn(owner.GroupKind()), owner.Namespace, owner.Name) // The advice does without it.
	return object
}
