package planelogs

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/espalier-project/espalier/domain/shoot"
)

// ComponentLabel has the component's name on each of a control plane's objects.
const ComponentLabel = "espalier.dev/control-plane"

// auditPrefix begins each line of an audit log, which a pod's log has between kube-apiserver's other lines.
const auditPrefix = `{"kind":"Event","apiVersion":"audit.k8s.io/`

// FromPods copies a log from the pods of a control plane's namespace. With several replicas, each line but those of
// the audit log begins with its pod's name.
func FromPods(ctx context.Context, namespace corev1client.PodInterface, r Request, to io.Writer) error {
	component := r.Name
	if component == Audit {
		component = shoot.APIServer
	}
	list, err := namespace.List(ctx, metav1.ListOptions{LabelSelector: ComponentLabel + "=" + string(component)})
	if err != nil {
		return err
	}
	pods := slices.DeleteFunc(list.Items, func(p corev1.Pod) bool { return p.Status.Phase == corev1.PodPending })
	if len(pods) == 0 {
		return AbsentError(fmt.Sprintf("no pod of %s runs, and only pods keep its log", component))
	}
	var writing sync.Mutex
	var reading sync.WaitGroup
	failures := make([]error, len(pods))
	for i, pod := range pods {
		write := func(line []byte) error {
			if bytes.HasPrefix(line, []byte(auditPrefix)) != (r.Name == Audit) {
				return nil
			}
			if len(pods) > 1 && r.Name != Audit {
				line = fmt.Appendf(nil, "[%s] %s", pod.Name, line)
			}
			writing.Lock()
			defer writing.Unlock()
			_, err := to.Write(line)
			return err
		}
		options := &corev1.PodLogOptions{Container: string(component), Follow: r.Follow}
		reading.Go(func() { failures[i] = readLines(ctx, namespace, pod.Name, options, write) })
		if !r.Follow {
			reading.Wait()
		}
	}
	reading.Wait()
	return errors.Join(failures...)
}

func readLines(
	ctx context.Context, from corev1client.PodInterface, pod string, options *corev1.PodLogOptions, use func([]byte) error,
) error {
	// An audit event may have a request and its answer, of 3 MiB each.
	const longestLine = 16 << 20
	stream, err := from.GetLogs(pod, options).Stream(ctx)
	if err != nil {
		return err
	}
	defer stream.Close() //nolint:errcheck // It was only read.
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, longestLine)
	for lines.Scan() {
		if err := use(append(bytes.Clone(lines.Bytes()), '\n')); err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		return nil // That is how following ends.
	}
	return lines.Err()
}
