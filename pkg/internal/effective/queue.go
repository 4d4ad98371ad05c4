package effective

import (
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
)

// Each exec starts a process through the node's container runtime.
const maxPodsPerNode = 16

// eachPod calls do for every Pod, [kube.Concurrency] at a time. Each node has its own queue, so that a slow one does
// not hold up the others.
func eachPod(pods []*podCheck, do func(*podCheck)) {
	byNode := map[string][]*podCheck{}
	for _, pod := range pods {
		byNode[pod.Spec.NodeName] = append(byNode[pod.Spec.NodeName], pod)
	}
	running := make(chan struct{}, kube.Concurrency)
	var nodes sync.WaitGroup
	for _, onNode := range byNode {
		nodes.Go(func() {
			var queue errgroup.Group
			queue.SetLimit(maxPodsPerNode)
			for _, pod := range onNode {
				queue.Go(func() error {
					running <- struct{}{}
					defer func() { <-running }()
					do(pod)
					return nil
				})
			}
			_ = queue.Wait() // No call returns an error.
		})
	}
	nodes.Wait()
}
