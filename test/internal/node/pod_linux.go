package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	security "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const restartDelay = 2 * time.Second

// pod keeps one pod's container running.
type pod struct {
	node      *Node
	spec      *corev1.Pod
	container corev1.Container
	ip, root  string
	stop      func()
	process   atomic.Pointer[os.Process]
	ready     atomic.Bool
	status    corev1.ContainerStatus
}

func (n *Node) run(ctx context.Context, spec *corev1.Pod) *pod {
	p := &pod{
		node:      n,
		spec:      spec,
		container: spec.Spec.Containers[0],
		ip:        n.newAddress(244),
		root:      filepath.Join(n.Dir, string(spec.UID)),
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { p.supervise(ctx) })
	p.stop = func() { p.ready.Store(false); cancel(); running.Wait() }
	return p
}

func (p *pod) supervise(ctx context.Context) {
	for ctx.Err() == nil {
		err := p.runOnce(ctx)
		p.status.State = corev1.ContainerState{
			Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff", Message: fmt.Sprint(err)},
		}
		p.report(ctx, false)
		select {
		case <-ctx.Done():
		case <-time.After(restartDelay):
		}
	}
}

func (p *pod) runOnce(ctx context.Context) error {
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	command, err := p.command(ctx)
	if err != nil {
		return err
	}
	log, err := os.OpenFile(filepath.Join(p.node.Dir, p.spec.Namespace+"_"+p.spec.Name+".log"),
		os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	defer log.Close() //nolint:errcheck // Nothing is buffered.
	command.Stdout, command.Stderr = log, log
	if _, err := command.StdinPipe(); err != nil { // The embedded servers end with their input.
		return err
	}
	if err := startAs(p.spec.Name, command); err != nil {
		return err
	}
	p.process.Store(command.Process)
	p.status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}}
	var prober sync.WaitGroup
	prober.Go(func() { p.watch(ctx); kill() })
	err = command.Wait()
	kill()
	prober.Wait()
	output, _ := os.ReadFile(log.Name()) // Without it, the message is empty.
	p.status.RestartCount++
	p.status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{
		ExitCode: int32(command.ProcessState.ExitCode()),
		Reason:   "Error",
		Message:  strings.ToValidUTF8(string(output[max(0, len(output)-2048):]), ""),
	}
	return err
}

func (p *pod) command(ctx context.Context) (*exec.Cmd, error) {
	image, err := p.node.Pull(p.container.Image)
	if err != nil {
		return nil, err
	}
	if err := p.admit(); err != nil {
		return nil, err
	}
	if err := p.mount(ctx, image); err != nil {
		return nil, err
	}
	args := slices.Concat(p.container.Command, p.container.Args)
	if len(p.container.Command) == 0 {
		args = slices.Concat(image.Entrypoint, args)
	}
	for i := range args {
		args[i] = strings.NewReplacer("0.0.0.0", p.ip, "$$", "$").Replace(args[i])
	}
	if image.Rewrite != nil {
		args = image.Rewrite(args)
	}
	api := &corev1.Service{}
	key := client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: "kubernetes"}
	if err := p.node.cached.Get(ctx, key, api); err != nil {
		return nil, err
	}
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	apiEnv := []string{
		"KUBERNETES_SERVICE_HOST=127.0.0.1",
		"KUBERNETES_SERVICE_PORT=" + api.Spec.Ports[0].TargetPort.String(),
	}
	command.Env = slices.Concat(image.Env, apiEnv)
	command.SysProcAttr = asUser(int(*p.spec.Spec.SecurityContext.RunAsUser))
	command.Dir = cmp.Or(p.container.WorkingDir, "/")
	command.SysProcAttr.Chroot = p.root
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = time.Duration(*p.spec.Spec.TerminationGracePeriodSeconds) * time.Second
	return command, nil
}

// admit refuses a pod that this node cannot run faithfully, or that violates the Pod Security level "restricted".
func (p *pod) admit() error {
	checks, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	if err != nil {
		return err
	}
	level := security.LevelVersion{Level: security.LevelRestricted, Version: security.LatestVersion()}
	spec := p.spec.Spec
	verdict := policy.AggregateCheckResults(checks.EvaluatePod(level, &p.spec.ObjectMeta, &spec))
	containers := len(spec.Containers) + len(spec.InitContainers)
	variables := len(p.container.Env) + len(p.container.EnvFrom)
	switch {
	case !verdict.Allowed:
		return errors.New("it violates the level restricted: " + verdict.ForbiddenDetail())
	case containers > 1 || variables > 0 || spec.SecurityContext.RunAsUser == nil:
		return errors.New("this node runs only one container, without variables, as the pod's runAsUser")
	}
	return nil
}

func (p *pod) report(ctx context.Context, ready bool) {
	p.ready.Store(ready)
	p.status.Name, p.status.Image, p.status.Ready = p.container.Name, p.container.Image, ready
	condition := corev1.PodCondition{
		Type:               corev1.PodReady,
		Status:             corev1.ConditionFalse,
		LastTransitionTime: metav1.Now(),
	}
	if ready {
		condition.Status = corev1.ConditionTrue
	}
	for ctx.Err() == nil {
		stored := p.spec.DeepCopy()
		stored.ResourceVersion = ""
		stored.Status.Phase, stored.Status.PodIP, stored.Status.PodIPs = corev1.PodRunning, p.ip, []corev1.PodIP{{IP: p.ip}}
		stored.Status.Conditions = []corev1.PodCondition{condition}
		stored.Status.ContainerStatuses = []corev1.ContainerStatus{p.status}
		if client.IgnoreNotFound(p.node.live.Status().Update(ctx, stored)) == nil {
			return
		}
		time.Sleep(probeInterval)
	}
}
