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

// watchKey is what one watcher reports on.
type watchKey struct {
	resource, namespace string
}

// watcher follows one resource in one namespace: it lists, watches from there, and lists again whenever the watch
// ends. So a dropped watch, an expired one and a role that may not watch all take the same path.
// Unlike an informer, it holds only the objects that are wanted, and reports its first list without delay.
type watcher struct {
	watchKey
	filter metav1.ListOptions
	list   func(context.Context, metav1.ListOptions) (runtime.Object, error)
	watch  func(context.Context, metav1.ListOptions) (watch.Interface, error)
	wants  func(metav1.Object) bool
	// transform replaces objects in place, a page at a time, before wants sees them.
	transform func(context.Context, []metav1.Object)
	// lastState, if set, recovers how an object ended that went while nobody watched.
	lastState func(context.Context, metav1.Object) metav1.Object

	known map[types.UID]metav1.Object
}

// update is one message from a watcher.
type update struct {
	watchKey
	changes []delta
	// err is why the watcher is out of date. It is up to date again with its next update that has none.
	err error
	// refused means that the caller may not list the resource, and that the watcher has stopped.
	refused bool
}

type delta struct {
	object metav1.Object
	gone   bool
}

// client is what the typed and dynamic clients have in common.
type client[List runtime.Object] interface {
	List(ctx context.Context, options metav1.ListOptions) (List, error)
	Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error)
}

func newWatcher[List runtime.Object](about watchKey, from client[List], filter metav1.ListOptions, wants func(metav1.Object) bool) *watcher {
	return &watcher{
		watchKey: about,
		filter:   filter,
		list: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return from.List(ctx, options)
		},
		watch:     from.Watch,
		wants:     wants,
		transform: func(context.Context, []metav1.Object) {},
		known:     map[types.UID]metav1.Object{},
	}
}

// run sends updates until the context ends.
func (w *watcher) run(ctx context.Context, updates chan<- update) {
	send := func(message update) {
		message.watchKey = w.watchKey
		select {
		case updates <- message:
		case <-ctx.Done():
		}
	}
	// A server that is restarting forbids everything for a moment, so a refusal is not believed of what has been read before.
	everRead := len(w.known) > 0
	for delay := firstReconnect; ; delay = min(2*delay, maxReconnect) {
		changes, version, err := w.relist(ctx)
		if ctx.Err() != nil {
			return
		}
		if apierrors.IsForbidden(err) && !everRead {
			send(update{err: err, refused: true})
			return
		}
		send(update{changes: changes, err: err})
		if err == nil {
			everRead = true
			w.follow(ctx, version, send)
		}
		if kube.Sleep(ctx, delay) != nil {
			return
		}
	}
}

// relist lists, and returns what differs from what the watcher knew, with the version to watch from.
func (w *watcher) relist(ctx context.Context) ([]delta, string, error) {
	found, version, err := w.listAll(ctx)
	if err != nil {
		return nil, "", err
	}
	var changes []delta
	for uid, object := range w.known {
		if found[uid] != nil {
			continue
		}
		if w.lastState != nil {
			object = w.lastState(ctx, object)
		}
		changes = append(changes, delta{object: object, gone: true})
	}
	for uid, object := range found {
		if was := w.known[uid]; was == nil || was.GetResourceVersion() != object.GetResourceVersion() {
			changes = append(changes, delta{object: object})
		}
	}
	w.known = found
	return changes, version, nil
}

func (w *watcher) listAll(ctx context.Context) (map[types.UID]metav1.Object, string, error) {
	found := map[types.UID]metav1.Object{}
	options := w.filter
	options.Limit = kube.PageSize
	for {
		page, err := w.list(ctx, options)
		if err != nil {
			return nil, "", err
		}
		// Each item is copied out, or one wanted Pod would keep its whole page in memory.
		var objects []metav1.Object
		err = meta.EachListItemWithAlloc(page, func(item runtime.Object) error {
			object, err := meta.Accessor(item)
			objects = append(objects, object)
			return err
		})
		if err != nil {
			return nil, "", err
		}
		w.transform(ctx, objects)
		for _, object := range objects {
			if w.wants(object) {
				found[object.GetUID()] = object
			}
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
func (w *watcher) follow(ctx context.Context, version string, send func(update)) {
	options := w.filter
	options.ResourceVersion = version
	for next := range w.stream(ctx, options) {
		uid, one := next.object.GetUID(), []metav1.Object{next.object}
		w.transform(ctx, one)
		next.object = one[0]
		switch {
		case !next.gone && w.wants(next.object):
			w.known[uid] = next.object
		case w.known[uid] != nil:
			delete(w.known, uid)
			next.gone = true
		default:
			continue
		}
		send(update{changes: []delta{next}})
	}
}

func (w *watcher) stream(ctx context.Context, options metav1.ListOptions) iter.Seq[delta] {
	return func(yield func(delta) bool) {
		if options.ResourceVersion == "" {
			return // Such a watch would miss what has been deleted since the list.
		}
		watcher, err := w.watch(ctx, options)
		if err != nil {
			return
		}
		defer watcher.Stop()
		for event := range watcher.ResultChan() {
			object, ok := event.Object.(metav1.Object)
			if !ok || event.Type == watch.Error || !yield(delta{object: object, gone: event.Type == watch.Deleted}) {
				return
			}
		}
	}
}
