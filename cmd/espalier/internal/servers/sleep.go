package servers

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/client-go/discovery"
	"k8s.io/klog/v2"

	"github.com/espalier-project/espalier/adapters/controlplane/process"
	"github.com/espalier-project/espalier/domain/shoot"
)

const (
	// The time of the last use is written at most this often.
	usePrecision = time.Second
	readyPoll    = 25 * time.Millisecond
	// A woken server that is still not ready after this long answers as well as it can.
	readyTimeout = 45 * time.Second
)

// useRecorder notes when a Shoot's API server is used. A request counts for as long as it lasts, as a watch does.
type useRecorder struct {
	path string

	mu       sync.Mutex
	inFlight int
	// unnoted is true if there has been a use since the time in noted.
	unnoted bool
	noted   time.Time
}

func startUseRecorder(ctx context.Context, path string) *useRecorder {
	u := &useRecorder{path: path, unnoted: true} // The time until it is idle counts from its start.
	go wait.UntilWithContext(ctx, func(context.Context) {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			u.count(0) // Without the file, the cluster would never sleep.
		}
		u.flush()
	}, usePrecision)
	return u
}

func (u *useRecorder) flush() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if !u.unnoted && u.inFlight == 0 || time.Since(u.noted) < usePrecision {
		return
	}
	u.noted = time.Now()
	err := process.NoteUse(u.path)
	u.unnoted = err != nil
	if err != nil {
		klog.ErrorS(err, "Could not note the use of the cluster")
	}
}

// count changes the number of requests in flight, and has the next flush note a use.
func (u *useRecorder) count(requests int) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.inFlight, u.unnoted = u.inFlight+requests, true
}

func (u *useRecorder) watching(next authenticator.Request) authenticator.Request {
	return authenticator.RequestFunc(func(r *http.Request) (*authenticator.Response, bool, error) {
		answer, known, err := next.AuthenticateRequest(r)
		if !known || err != nil {
			return answer, known, err
		}
		fromPod := len(answer.User.GetExtra()[serviceaccount.PodNameKey]) > 0
		if (shoot.APIRequest{User: answer.User.GetName(), Path: r.URL.Path, FromPod: fromPod}).IsUse() {
			u.count(1)
			u.flush() // The cluster may be about to stop.
			context.AfterFunc(r.Context(), func() { u.count(-1) })
		}
		return answer, true, nil
	})
}

// inheritedSocket returns nil unless the server has been woken.
func inheritedSocket() (net.Listener, error) {
	descriptor, err := strconv.Atoi(os.Getenv(process.SocketEnv))
	if err != nil {
		return nil, nil // The variable is not set.
	}
	socket := os.NewFile(uintptr(descriptor), "socket")
	defer socket.Close() //nolint:errcheck // The listener has a copy.
	return net.FileListener(socket)
}

// readiness returns a channel that is closed once the server is ready.
func readiness(ctx context.Context, server *genericapiserver.Config) <-chan struct{} {
	ready := make(chan struct{})
	own := discovery.NewDiscoveryClientForConfigOrDie(server.LoopbackClientConfig).RESTClient()
	go func() {
		defer close(ready)
		_ = wait.PollUntilContextTimeout(ctx, readyPoll, readyTimeout, true, func(ctx context.Context) (bool, error) {
			return own.Get().AbsPath("/readyz").Do(ctx).Error() == nil, nil
		})
	}()
	return ready
}

// holdingUntil delays every request but /readyz until the server is ready. Before that, the server would refuse users
// whose rights it has not read yet. Its calls to itself do not pass through here.
func holdingUntil(ready <-chan struct{}, next authenticator.Request) authenticator.Request {
	return authenticator.RequestFunc(func(r *http.Request) (*authenticator.Response, bool, error) {
		if r.URL.Path != "/readyz" {
			select {
			case <-ready:
			case <-r.Context().Done():
			}
		}
		return next.AuthenticateRequest(r)
	})
}
