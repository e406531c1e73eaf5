package bench

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
)

const mebibyte = 1 << 20

// cpuOf returns the processor time that a process has used.
func cpuOf(b *testing.B, pid int) time.Duration {
	_, afterName, _ := strings.Cut(harness.ReadFile(b, fmt.Sprintf("/proc/%d/stat", pid)), ") ")
	fields := strings.Fields(afterName)
	userTicks := harness.Must(strconv.Atoi(fields[11]))(b)
	systemTicks := harness.Must(strconv.Atoi(fields[12]))(b)
	return time.Duration(userTicks+systemTicks) * 10 * time.Millisecond
}

var anonymousRSS = regexp.MustCompile(`RssAnon:\s+(\d+) kB`)

// memoryOf returns the anonymous resident memory of processes, in MiB. One that has ended has none.
func memoryOf(pids ...int) (total float64) {
	for _, pid := range pids {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		if match := anonymousRSS.FindSubmatch(status); match != nil {
			kibibytes, _ := strconv.ParseFloat(string(match[1]), 64)
			total += kibibytes * 1024 / mebibyte
		}
	}
	return total
}

// timeFixedWork decodes the same JSON again and again, until the returned function is called. That returns the median
// processor time that this took, which shows how fast a shared machine was meanwhile.
func timeFixedWork() (stop func() float64) {
	text, _ := json.Marshal(corev1.PodList{Items: make([]corev1.Pod, 500)}) // It cannot fail.
	threadTime := func() time.Duration {
		var now unix.Timespec
		_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now) // Nor can this.
		return time.Duration(now.Nano())
	}
	var took []time.Duration
	stopSampling := harness.Repeat(100*time.Millisecond, func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		before := threadTime()
		_ = json.Unmarshal(text, &corev1.PodList{})
		took = append(took, threadTime()-before)
	})
	return func() float64 { stopSampling(); return median(took) }
}

// until returns how long the condition took to come true.
func until(b *testing.B, every time.Duration, met func() bool) time.Duration {
	began := time.Now()
	for !met() {
		require.Less(b, time.Since(began), 30*time.Minute)
		time.Sleep(every)
	}
	return time.Since(began)
}

// times calls do with each number below n, 20 at once.
func times(b *testing.B, n int, do func(i int) error) {
	var group errgroup.Group
	group.SetLimit(20)
	for i := range n {
		group.Go(func() error { return do(i) })
	}
	require.NoError(b, group.Wait())
}

// report replaces the time per iteration, which means nothing here.
func report(b *testing.B, figures map[string]float64) {
	b.ReportMetric(0, "ns/op")
	for unit, value := range figures {
		b.ReportMetric(value, unit)
	}
}

// cachedReader returns a reader that costs the API server one watch for each kind, however often it is asked.
func cachedReader(b *testing.B, c harness.Cluster) client.Reader {
	options := cache.Options{Scheme: c.Scheme(), DefaultUnsafeDisableDeepCopy: new(true)}
	informers := harness.Must(cache.New(c.Config, options))(b)
	go informers.Start(b.Context()) //nolint:errcheck // Every read would fail too.
	informers.WaitForCacheSync(b.Context())
	return informers
}

func count[T any](items []T, matches func(*T) bool) (n int) {
	for i := range items {
		if matches(&items[i]) {
			n++
		}
	}
	return n
}

func freePort(b *testing.B) int {
	listener := harness.Must(net.Listen("tcp", "127.0.0.1:0"))(b)
	require.NoError(b, listener.Close())
	return listener.Addr().(*net.TCPAddr).Port
}

// diskOf returns the space that a folder takes, in MiB.
func diskOf(b *testing.B, dir string) float64 {
	kibibytes, _, _ := strings.Cut(harness.Start(b, nil, "du", "-sk", dir).Succeeds(b), "\t")
	return harness.Must(strconv.ParseFloat(kibibytes, 64))(b) * 1024 / mebibyte
}
