package node

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const probeInterval = 250 * time.Millisecond

// probes is a client that, like a kubelet, has no credentials and checks no certificate.
var probes = &http.Client{
	Timeout:   10 * time.Second,
	Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true},
}

// watch reports each change of readiness. It is quicker than the probes say, and
// stricter: a container is ready only while it passes all three.
func (p *pod) watch(ctx context.Context) {
	p.report(ctx, false)
	for {
		c := p.container
		ready := p.passes(ctx, c.StartupProbe) && p.passes(ctx, c.ReadinessProbe) && p.passes(ctx, c.LivenessProbe)
		interval := probeInterval
		if ready != p.ready.Load() {
			p.report(ctx, ready)
		}
		if ready {
			interval *= 20
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
	}
}

func (p *pod) passes(ctx context.Context, probe *corev1.Probe) bool {
	if probe == nil {
		return true
	}
	get := probe.HTTPGet
	request, err := http.NewRequestWithContext(ctx, http.MethodGet,
		strings.ToLower(string(get.Scheme))+"://"+p.address(get.Port)+get.Path, nil)
	if err != nil {
		return false
	}
	response, err := probes.Do(request)
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}

func (p *pod) address(port intstr.IntOrString) string {
	number := port.IntVal
	for _, named := range p.container.Ports {
		if port.Type == intstr.String && named.Name == port.StrVal {
			number = named.ContainerPort
		}
	}
	return fmt.Sprintf("%s:%d", p.ip, number)
}
