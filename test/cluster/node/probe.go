package node

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubectl-kz/kubectl-kz/test/cluster/sandbox"
)

// firstProbeAfter stands for the time that the kubelet takes to set up a probe.
const firstProbeAfter = 300 * time.Millisecond

// prober runs the probes of one run.
type prober struct {
	pod       *pod
	container *container
	run       *run
	network   *sandbox.Network
	grace     time.Duration
}

// watch runs the startup probe until it passes, and then the other two until ctx ends.
func (p *prober) watch(ctx context.Context) {
	spec := &p.run.spec
	if spec.StartupProbe != nil {
		p.repeat(ctx, "Startup", spec.StartupProbe, func(passed bool) bool {
			p.run.started.Store(passed)
			return false
		})
		p.pod.wake()
		if !p.run.started.Load() {
			p.restart(ctx, "startup")
			return
		}
	}
	if spec.ReadinessProbe != nil {
		go p.repeat(ctx, "Readiness", spec.ReadinessProbe, func(passed bool) bool {
			if p.run.ready.Swap(passed) != passed {
				p.pod.wake()
			}
			return true
		})
	}
	if spec.LivenessProbe != nil {
		p.repeat(ctx, "Liveness", spec.LivenessProbe, func(passed bool) bool { return passed })
		p.restart(ctx, "liveness")
	}
}

func (p *prober) restart(ctx context.Context, probe string) {
	if ctx.Err() == nil && p.run.stop(p.grace) {
		p.pod.note(p.container, "Killing", "Container %s failed %s probe, will be restarted", p.run.spec.Name, probe)
	}
}

// repeat probes, and hands each result that reached its threshold to goOn, until that returns false.
func (p *prober) repeat(ctx context.Context, name string, probe *corev1.Probe, goOn func(passed bool) bool) {
	wait := time.Until(p.run.startedAt.Add(max(seconds(probe.InitialDelaySeconds), firstProbeAfter)))
	var passes, failures int32
	for ; sleep(ctx, wait); wait = seconds(probe.PeriodSeconds) {
		err := p.try(ctx, probe)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			p.pod.warn(p.container, "Unhealthy", "%s probe failed: %v", name, err)
			passes, failures = 0, failures+1
		default:
			passes, failures = passes+1, 0
		}
		if (passes >= probe.SuccessThreshold || failures >= probe.FailureThreshold) && !goOn(err == nil) {
			return
		}
	}
}

func (p *prober) try(ctx context.Context, probe *corev1.Probe) error {
	ctx, cancel := context.WithTimeout(ctx, seconds(probe.TimeoutSeconds))
	defer cancel()
	switch {
	case probe.Exec != nil:
		return p.exec(ctx, probe)
	case probe.HTTPGet != nil:
		return p.get(ctx, probe.HTTPGet)
	case probe.TCPSocket != nil:
		conn, err := p.network.Dial(ctx, p.address(probe.TCPSocket.Port))
		if err != nil {
			return err
		}
		return conn.Close()
	default:
		return errors.New("the test node has no gRPC probes")
	}
}

func (p *prober) exec(ctx context.Context, probe *corev1.Probe) error {
	var output bytes.Buffer
	code, err := p.run.process.Exec(ctx, probe.Exec.Command, nil, &output, &output)
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("command timed out: %q timed out after %s", strings.Join(probe.Exec.Command, " "), seconds(probe.TimeoutSeconds))
	case err != nil:
		return p.pod.execError(probe.Exec.Command[0], err)
	case code != 0:
		return errors.New(output.String())
	}
	return nil
}

func (p *prober) get(ctx context.Context, action *corev1.HTTPGetAction) error {
	url := fmt.Sprintf("%s://%s/%s", strings.ToLower(cmp.Or(string(action.Scheme), "http")), p.address(action.Port), strings.TrimPrefix(action.Path, "/"))
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return err
	}
	for _, header := range action.HTTPHeaders {
		request.Header.Add(header.Name, header.Value)
	}
	client := http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, address string) (net.Conn, error) { return p.network.Dial(ctx, address) },
	}}
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("HTTP probe failed with statuscode: %d", response.StatusCode)
	}
	return nil
}

func (p *prober) address(port intstr.IntOrString) string {
	number := port.IntValue()
	for _, declared := range p.run.spec.Ports {
		if port.Type == intstr.String && declared.Name == port.StrVal {
			number = int(declared.ContainerPort)
		}
	}
	return net.JoinHostPort(p.pod.ip, strconv.Itoa(number))
}

func seconds(count int32) time.Duration { return time.Duration(count) * time.Second }
