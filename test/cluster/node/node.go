// Package node is a small stand-in for the kubelet, whose containers are processes under bubblewrap.
//
// It judges kz's config check, so it shares no code with pkg/. Its behaviour, reasons and messages
// follow the kubelet's with containerd. docs/testing.md lists what it leaves out.
package node

import (
	"context"
	"crypto/tls"
	"fmt"
	"log"
	"net"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"

	"github.com/kubectl-kz/kubectl-kz/test/cluster/sandbox"
)

const (
	// Name is the node's name in the cluster.
	Name = "node"

	hostIP         = "127.0.0.1"
	heartbeatEvery = 10 * time.Second
)

// Config is what the node needs to run.
type Config struct {
	API                 *rest.Config
	TLS                 *tls.Config // for the API server's calls to the node
	Dir                 string      // holds images and volumes
	Bubblewrap, Busybox string
}

type node struct {
	client   kubernetes.Interface
	events   record.EventRecorder
	runtime  *sandbox.Runtime
	images   images
	services cache.Store
	sources  sourceCache
	dir      string

	mu      sync.Mutex
	pods    map[types.UID]*pod
	started int
}

// Run serves as the node until ctx ends. Its containers end with the process.
func Run(ctx context.Context, config Config) error {
	api := rest.CopyConfig(config.API)
	api.QPS, api.ContentType, api.UserAgent = -1, "application/vnd.kubernetes.protobuf", "kubelet"
	client, err := kubernetes.NewForConfig(api)
	if err != nil {
		return err
	}
	images, err := buildImages(ctx, filepath.Join(config.Dir, "images"), config.Busybox)
	if err != nil {
		return err
	}
	events := record.NewBroadcaster(record.WithContext(ctx))
	events.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: client.CoreV1().Events("")})
	n := &node{
		client:  client,
		events:  events.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "kubelet", Host: Name}),
		runtime: sandbox.NewRuntime(config.Bubblewrap, config.Busybox),
		images:  images,
		sources: sourceCache{entries: map[sourceKey]*cachedSource{}},
		dir:     config.Dir,
		pods:    map[types.UID]*pod{},
	}
	if err := n.tryContainer(); err != nil {
		return fmt.Errorf("this machine cannot run the node's containers; are user namespaces allowed? %w", err)
	}
	listener, err := tls.Listen("tcp", hostIP+":0", config.TLS)
	if err != nil {
		return err
	}
	go n.serve(listener)
	n.watch(ctx)
	if err := n.register(ctx, listener.Addr().(*net.TCPAddr).Port); err != nil {
		return err
	}
	return n.heartbeat(ctx)
}

// tryContainer fails at the start, with the cause, where every Pod would fail later.
func (n *node) tryContainer() error {
	network, err := sandbox.NewNetwork()
	if err != nil {
		return err
	}
	defer network.Close()
	spec := n.images.helper(network, "/bin/true")
	spec.Output = log.Writer()
	process, err := n.runtime.Start(spec)
	if err != nil {
		return err
	}
	if <-process.Done(); process.ExitCode() != 0 {
		return fmt.Errorf("a trial container exited with code %d", process.ExitCode())
	}
	return nil
}

func (n *node) watch(ctx context.Context) {
	api := n.client.CoreV1().RESTClient()
	services, serviceWatch := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(api, "services", "", fields.Everything()),
		ObjectType:    &corev1.Service{},
		Handler:       cache.ResourceEventHandlerFuncs{},
	})
	n.services = services
	go serviceWatch.RunWithContext(ctx)

	_, podWatch := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(api, "pods", "", fields.OneTermEqualSelector("spec.nodeName", Name)),
		ObjectType:    &corev1.Pod{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: func(object any) { n.podChanged(ctx, object.(*corev1.Pod)) },
			UpdateFunc: func(old, object any) {
				if old.(*corev1.Pod).UID != object.(*corev1.Pod).UID {
					n.podRemoved(old)
				}
				n.podChanged(ctx, object.(*corev1.Pod))
			},
			DeleteFunc: n.podRemoved,
		},
	})
	go podWatch.RunWithContext(ctx)
}

func (n *node) podChanged(ctx context.Context, object *corev1.Pod) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if p, ok := n.pods[object.UID]; ok {
		p.latest.Store(object)
		p.wake()
		return
	}
	n.started++
	p := newPod(n, object, fmt.Sprintf("127.1.%d.%d", n.started/250%250, n.started%250+1))
	n.pods[object.UID] = p
	go p.run(ctx)
}

func (n *node) podRemoved(object any) {
	if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = tombstone.Obj
	}
	uid := object.(*corev1.Pod).UID
	n.mu.Lock()
	defer n.mu.Unlock()
	if p, ok := n.pods[uid]; ok {
		close(p.removed)
		delete(n.pods, uid)
	}
}

// capacity is generous because nothing is enforced: it only has to let many tests share the node.
func capacity() corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:              resource.MustParse("64"),
		corev1.ResourceMemory:           resource.MustParse("256Gi"),
		corev1.ResourceEphemeralStorage: resource.MustParse("100Gi"),
		corev1.ResourcePods:             resource.MustParse("1000"),
	}
}

func (n *node) register(ctx context.Context, port int) error {
	version, err := n.client.Discovery().ServerVersion()
	if err != nil {
		return err
	}
	now := metav1.Now()
	_, err = n.client.CoreV1().Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: Name, Labels: map[string]string{
			corev1.LabelHostname: Name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: runtime.GOARCH,
		}},
		Status: corev1.NodeStatus{
			Capacity:        capacity(),
			Allocatable:     capacity(),
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: hostIP}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(port)}},
			NodeInfo:        corev1.NodeSystemInfo{KubeletVersion: version.GitVersion, OperatingSystem: "linux", Architecture: runtime.GOARCH},
			Conditions: []corev1.NodeCondition{{
				Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: now, LastTransitionTime: now,
				Reason: "KubeletReady", Message: "kubelet is posting ready status",
			}},
		},
	}, metav1.CreateOptions{})
	return err
}

func (n *node) heartbeat(ctx context.Context) error {
	leases := n.client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: Name},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new(Name), LeaseDurationSeconds: new(int32(40))},
	}
	if _, err := leases.Create(ctx, lease, metav1.CreateOptions{}); err != nil {
		return err
	}
	for {
		renewal := fmt.Appendf(nil, `{"spec": {"renewTime": %q}}`, time.Now().Format(metav1.RFC3339Micro))
		if _, err := leases.Patch(ctx, Name, types.MergePatchType, renewal, metav1.PatchOptions{}); err != nil {
			log.Printf("renewing the node's lease: %v", err)
		}
		if !sleep(ctx, heartbeatEvery) {
			return nil
		}
	}
}

// sleep reports whether the whole time passed before ctx ended.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
