package node

import "fmt"

// runtimeAnnotation makes a Pod's containers behave as under another runtime than containerd 1 with runc.
const runtimeAnnotation = "kz.test/runtime"

const (
	// containerd2 reports each container's user in its status.
	containerd2 = "containerd-2"
	// gVisor gives an ephemeral container processes of its own, whatever its target.
	gVisor = "gvisor"
	// kata has its own words for a program that is missing.
	kata = "kata"
)

func (p *pod) runtimeName() string { return p.latest.Load().Annotations[runtimeAnnotation] }

// execError words an exec that could not start as the Pod's runtime does.
func (p *pod) execError(program string, cause error) error {
	if p.runtimeName() == kata {
		return fmt.Errorf("failed to exec in container: failed to start exec %q: the file %s was not found: unknown", randomID(), program)
	}
	return fmt.Errorf("failed to exec in container: failed to start exec %q: OCI runtime exec failed: "+
		"exec failed: unable to start container process: %w: unknown", randomID(), cause)
}
