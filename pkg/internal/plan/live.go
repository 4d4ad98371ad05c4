package plan

import (
	"context"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/configref"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
)

// Live are resolved objects whose live versions have been read.
type Live struct {
	entries, readable, idle []*changeset.Entry
	unread                  []manifest.Ref
	refusals                []Refusal
	autoscalers             autoscalers
	declared                map[schema.GroupVersionKind]kube.Resource
}

// Read fetches the live version of each object, all kinds at once.
func (p *Planner) Read(ctx context.Context, resolved *Resolved) (*Live, error) {
	live := &Live{entries: resolved.Entries, refusals: resolved.refusals, declared: resolved.declared}
	var listing sync.WaitGroup
	listing.Go(func() { live.autoscalers = p.readAutoscalers(ctx, resolved.usable) })
	failures := p.readLive(ctx, slices.Concat(resolved.usable, resolved.malformed))
	listing.Wait()

	for _, entry := range resolved.usable {
		switch err := failures[entry]; {
		case err == nil:
			entry.Autoscaled = live.autoscalers.scale(entry)
			live.readable = append(live.readable, entry)
		case kube.IsRefusal(err):
			live.refusals, live.unread = append(live.refusals, serverRefusal(entry, err)), append(live.unread, entry.Ref)
		default:
			return nil, p.Cluster.Unreachable(err)
		}
	}
	return live, nil
}

// readLive sets each entry's Live, and returns the errors of those that it could not read.
func (p *Planner) readLive(ctx context.Context, entries []*changeset.Entry) map[*changeset.Entry]error {
	type collection struct {
		resource  schema.GroupVersionResource
		namespace string
	}
	collections := map[collection][]*changeset.Entry{}
	for _, entry := range entries {
		key := collection{entry.Resource.GroupVersionResource, entry.Ref.Namespace}
		collections[key] = append(collections[key], entry)
	}
	var mu sync.Mutex
	failures := map[*changeset.Entry]error{}
	kube.Each(slices.Collect(maps.Values(collections)), func(_ int, members []*changeset.Entry) {
		resource, served := p.servedResource(members[0].Resource)
		if !served {
			return
		}
		names := make([]string, len(members))
		for i, entry := range members {
			names[i] = entry.Ref.Name
		}
		responses := p.Cluster.GetAll(ctx, resource, members[0].Ref.Namespace, names)
		mu.Lock()
		defer mu.Unlock()
		for i, response := range responses {
			members[i].Live, failures[members[i]] = response.Object, response.Err
			p.Secrets.AddObject(response.Object)
		}
	})
	return failures
}

// servedResource returns the resource itself or, if a CRD of this change brings that version, one that is served now.
func (p *Planner) servedResource(resource kube.Resource) (kube.Resource, bool) {
	if _, served := p.Catalog.Find(resource.GroupKind().WithVersion(resource.Version)); served {
		return resource, true
	}
	if versions := p.Catalog.Versions(resource.GroupKind()); len(versions) > 0 {
		return versions[0], true
	}
	return resource, false
}

// readPredecessors finds the generated objects whose places the entries take. One that cannot be read only makes
// the diff longer.
func (p *Planner) readPredecessors(ctx context.Context, entries []*changeset.Entry, owned []manifest.Owned) {
	current := inUse(entries, owned)
	predecessors := map[*changeset.Entry]*changeset.Entry{}
	for _, entry := range entries {
		members := current[entry.Ref.Family()]
		if entry.Generated && len(members) > 0 && !slices.Contains(members, entry.Ref) {
			predecessors[entry] = &changeset.Entry{Ref: members[0], Resource: entry.Resource}
		}
	}
	p.readLive(ctx, slices.Collect(maps.Values(predecessors)))
	for entry, predecessor := range predecessors {
		entry.Predecessor = predecessor.Live
	}
}

// inUse returns, by family, the generated objects that the last ship rendered. Before the first one, it goes by
// what the live workloads name.
func inUse(entries []*changeset.Entry, owned []manifest.Owned) map[manifest.Ref][]manifest.Ref {
	members := map[manifest.Ref][]manifest.Ref{}
	for _, object := range owned {
		if object.Generated && object.Rendered && object.UID != "" {
			members[object.Family()] = append(members[object.Family()], object.Ref)
		}
	}
	if len(members) > 0 {
		return members
	}
	for _, entry := range entries {
		if template := workload.Template(entry.Live); template != nil {
			for _, reference := range configref.InPod(&template.Spec) {
				if ref := reference.Source(entry.Ref.Namespace); ref != ref.Family() {
					members[ref.Family()] = append(members[ref.Family()], ref)
				}
			}
		}
	}
	return members
}
