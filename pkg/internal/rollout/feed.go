package rollout

import (
	"context"
	"iter"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
)

const (
	firstReconnect = 25 * time.Millisecond
	maxReconnect   = time.Second
)

// topic is what one feed reports on.
type topic struct {
	resource, namespace string
}

// feed follows one resource in one namespace: it lists, watches from there, and lists again whenever the watch
// ends. So a dropped watch, an expired one and a role that may not watch all take the same path.
// Unlike an informer, it holds only the objects that are wanted, and reports its first list without delay.
type feed struct {
	topic
	filter metav1.ListOptions
	list   func(context.Context, metav1.ListOptions) (runtime.Object, error)
	watch  func(context.Context, metav1.ListOptions) (watch.Interface, error)
	wants  func(metav1.Object) bool
	// lastState, if set, recovers how an object ended that went while nobody watched.
	lastState func(context.Context, metav1.Object) metav1.Object

	known map[types.UID]metav1.Object
}

// news is one message from a feed.
type news struct {
	topic
	changes []change
	// err is why the feed is out of date. It is up to date again with its next news that has none.
	err error
	// refused means that the caller may not read the topic, and that the feed has stopped.
	refused bool
}

type change struct {
	object metav1.Object
	gone   bool
}

// client is what the typed and dynamic clients have in common.
type client[List runtime.Object] interface {
	List(ctx context.Context, options metav1.ListOptions) (List, error)
	Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error)
}

func newFeed[List runtime.Object](about topic, from client[List], filter metav1.ListOptions, wants func(metav1.Object) bool) *feed {
	return &feed{
		topic:  about,
		filter: filter,
		list: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return from.List(ctx, options)
		},
		watch: from.Watch,
		wants: wants,
		known: map[types.UID]metav1.Object{},
	}
}

// run sends news until the context ends.
func (f *feed) run(ctx context.Context, inbox chan<- news) {
	send := func(message news) {
		message.topic = f.topic
		select {
		case inbox <- message:
		case <-ctx.Done():
		}
	}
	// A server that is restarting forbids everything for a moment, so a refusal is not believed of what has been read before.
	everRead := len(f.known) > 0
	for delay := firstReconnect; ; delay = min(2*delay, maxReconnect) {
		changes, version, err := f.catchUp(ctx)
		if ctx.Err() != nil {
			return
		}
		if apierrors.IsForbidden(err) && !everRead {
			send(news{err: err, refused: true})
			return
		}
		send(news{changes: changes, err: err})
		if err == nil {
			everRead = true
			f.follow(ctx, version, send)
		}
		if kube.Sleep(ctx, delay) != nil {
			return
		}
	}
}

// catchUp lists, and returns what differs from what the feed knew, with the version to watch from.
func (f *feed) catchUp(ctx context.Context) ([]change, string, error) {
	found, version, err := f.listAll(ctx)
	if err != nil {
		return nil, "", err
	}
	var changes []change
	for uid, object := range f.known {
		if found[uid] != nil {
			continue
		}
		if f.lastState != nil {
			object = f.lastState(ctx, object)
		}
		changes = append(changes, change{object: object, gone: true})
	}
	for uid, object := range found {
		if was := f.known[uid]; was == nil || was.GetResourceVersion() != object.GetResourceVersion() {
			changes = append(changes, change{object: object})
		}
	}
	f.known = found
	return changes, version, nil
}

func (f *feed) listAll(ctx context.Context) (map[types.UID]metav1.Object, string, error) {
	found := map[types.UID]metav1.Object{}
	options := f.filter
	options.Limit = kube.PageSize
	for {
		page, err := f.list(ctx, options)
		if err != nil {
			return nil, "", err
		}
		// Each item is copied out, or one wanted Pod would keep its whole page in memory.
		err = meta.EachListItemWithAlloc(page, func(item runtime.Object) error {
			if object, ok := item.(metav1.Object); ok && f.wants(object) {
				found[object.GetUID()] = object
			}
			return nil
		})
		if err != nil {
			return nil, "", err
		}
		position, err := meta.ListAccessor(page)
		if err != nil {
			return nil, "", err
		}
		if options.Continue = position.GetContinue(); options.Continue == "" {
			return found, position.GetResourceVersion(), nil
		}
	}
}

// follow passes on changes until the watch ends, for whatever reason.
func (f *feed) follow(ctx context.Context, version string, send func(news)) {
	options := f.filter
	options.ResourceVersion = version
	for next := range f.stream(ctx, options) {
		uid := next.object.GetUID()
		switch {
		case !next.gone && f.wants(next.object):
			f.known[uid] = next.object
		case f.known[uid] != nil:
			delete(f.known, uid)
			next.gone = true
		default:
			continue
		}
		send(news{changes: []change{next}})
	}
}

func (f *feed) stream(ctx context.Context, options metav1.ListOptions) iter.Seq[change] {
	return func(yield func(change) bool) {
		if options.ResourceVersion == "" {
			return // Such a watch would miss what has been deleted since the list.
		}
		watcher, err := f.watch(ctx, options)
		if err != nil {
			return
		}
		defer watcher.Stop()
		for event := range watcher.ResultChan() {
			object, ok := event.Object.(metav1.Object)
			if !ok || event.Type == watch.Error || !yield(change{object: object, gone: event.Type == watch.Deleted}) {
				return
			}
		}
	}
}
