// Package effective finds out whether running containers hold the values that their ConfigMaps and Secrets declare.
package effective

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/redact"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/settings"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

const (
	firstPause = 250 * time.Millisecond
	maxPause   = 2 * time.Second
)

// Input is what to check.
type Input struct {
	Pods []workload.OwnedPod
	// Live holds all of the release's objects as they are on the server now, with their managedFields.
	Live []*unstructured.Unstructured
	// Previous holds the live objects as they were just before this run wrote or pruned them, with their
	// managedFields. Only ConfigMaps and Secrets matter. A run that writes nothing leaves it empty.
	Previous []*unstructured.Unstructured
	// Earlier holds the Pods of the release's newest record that lists any, even a failed run's. With Previous, it
	// is how kz knows of a removed key, and what a container holds that it cannot look into.
	Earlier []record.Pod

	Endpoints       []settings.Endpoint
	DebugImage      string
	RequireObserved bool
	// WillRestart says that the caller will restart [Result.Stale]. One stale workload then does not end the wait
	// for the others, so that the list is complete.
	WillRestart bool
	// Timeout is how long volumes and endpoints may take to catch up.
	Timeout time.Duration
	// Secrets learns every Secret value that the check reads, in the cluster or in a container.
	Secrets *redact.Redactor
	// Progress, if set, is told how many Pods have their verdict. Calls do not overlap.
	Progress func(checked, total int)
}

// Result is what the Pods hold.
type Result struct {
	Pods  []record.Pod
	Notes []record.Note
	// Stale lists the workloads that [Restart] would mend.
	Stale []manifest.Ref
	// CrashShowsIn is how much longer a crash that the check gives reason to fear may take to show in the API.
	CrashShowsIn time.Duration
	Summary      string
}

type checker struct {
	Input
	cluster *kube.Cluster
	// now holds the sources as they are, and before as they were when this run began.
	now, before sources
	workloads   map[manifest.Ref]*unstructured.Unstructured
	earlier     map[string]record.Pod
}

func newChecker(cluster *kube.Cluster, in Input) *checker {
	in.Secrets = cmp.Or(in.Secrets, &redact.Redactor{})
	c := &checker{Input: in, cluster: cluster, workloads: byRef(in.Live), earlier: map[string]record.Pod{}}
	for _, pod := range in.Earlier {
		c.earlier[pod.UID] = pod
	}
	return c
}

// Check compares what each running container holds with what the kubelet would give it now. If they differ, the
// error is an [Error], and the result is filled all the same. Check writes nothing, unless there is a debug image.
func Check(ctx context.Context, cluster *kube.Cluster, in Input) (Result, error) {
	c := newChecker(cluster, in)
	var pods []*podCheck
	for _, pod := range in.Pods {
		if pod.DeletionTimestamp == nil {
			pods = append(pods, &podCheck{OwnedPod: pod})
		}
	}
	slices.SortFunc(pods, func(a, b *podCheck) int {
		return cmp.Or(a.Workload.Compare(b.Workload), cmp.Compare(a.Name, b.Name))
	})

	deadline := time.Now().Add(in.Timeout)
	for waiting, pause := pods, firstPause; len(waiting) > 0; pause = min(2*pause, maxPause) {
		c.readSources(ctx, waiting)
		c.round(ctx, waiting, len(pods))
		waiting = c.worthWaitingFor(pods)
		if len(waiting) == 0 || !time.Now().Before(deadline) || kube.Sleep(ctx, min(pause, time.Until(deadline))) != nil {
			break
		}
	}
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	return c.conclude(pods, !time.Now().Before(deadline))
}

// readSources reads the sources from outside the release afresh, as they may change while kz waits.
func (c *checker) readSources(ctx context.Context, pods []*podCheck) {
	var refs []manifest.Ref
	for _, pod := range pods {
		refs = append(refs, sourcesOf(pod.Namespace, &pod.Spec)...)
		for _, endpoint := range c.endpointsOf(pod.OwnedPod) {
			for _, field := range endpoint.Expect {
				refs = append(refs, c.fieldSource(pod.Pod, field))
			}
		}
	}
	now := sourcesAmong(c.Live)
	now.fetch(ctx, c.cluster, refs)
	c.use(now)
}

// use takes up the sources as they are, with what is known of their past.
func (c *checker) use(now sources) {
	c.now, c.before = now, maps.Clone(now)
	maps.Copy(c.before, sourcesAmong(c.Previous))
	now.succeed(c.before)
	now.recall(c.Earlier)
	for ref := range now {
		c.Secrets.AddObject(now[ref].object)
		c.Secrets.AddObject(c.before[ref].object)
	}
}

// recall notes the keys that a record lists.
func (s sources) recall(pods []record.Pod) {
	for _, pod := range pods {
		for _, container := range pod.Containers {
			for _, config := range container.Config {
				kind, name, _ := strings.Cut(config.Source, "/")
				known := s[manifest.Ref{Kind: kind, Namespace: pod.Namespace, Name: name}]
				if known != nil && config.Key != anyKey && config.Via != record.ViaEndpoint {
					known.had(config.Key)
				}
			}
		}
	}
}

func (c *checker) round(ctx context.Context, pods []*podCheck, total int) {
	var mu sync.Mutex
	checked := total - len(pods)
	kube.Each(pods, func(_ int, pod *podCheck) {
		c.checkPod(ctx, pod)
		mu.Lock()
		defer mu.Unlock()
		if !pod.has(finding.mayCatchUp) {
			checked++
		}
		if c.Progress != nil {
			c.Progress(checked, total)
		}
	})
}

// worthWaitingFor returns the Pods that may yet catch up, unless the outcome is settled whatever they do.
func (c *checker) worthWaitingFor(pods []*podCheck) []*podCheck {
	lost := map[manifest.Ref]bool{}
	for _, pod := range pods {
		if pod.has(finding.staysStale) {
			if !c.WillRestart {
				return nil
			}
			lost[pod.Workload] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(pods), func(pod *podCheck) bool {
		return lost[pod.Workload] || !pod.has(finding.mayCatchUp)
	})
}

func byRef(objects []*unstructured.Unstructured) map[manifest.Ref]*unstructured.Unstructured {
	index := make(map[manifest.Ref]*unstructured.Unstructured, len(objects))
	for _, object := range objects {
		if object != nil {
			index[manifest.RefOf(object)] = object
		}
	}
	return index
}
