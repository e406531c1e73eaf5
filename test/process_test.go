package test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// patience bounds each wait. It is reached only by a failing test.
const patience = 4 * time.Minute

func eventually(t testing.TB, check func(c *assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, patience, 50*time.Millisecond)
}

// output is a buffer that a test may read while a process writes to it.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// program is a command that a test has started.
type program struct {
	command        *exec.Cmd
	stdout, stderr output
	exited         chan struct{}
}

func start(t testing.TB, env []string, path string, args ...string) *program {
	t.Helper()
	p := &program{command: exec.Command(path, args...), exited: make(chan struct{})}
	// No test may reach the clusters or the garden of whoever runs it.
	p.command.Env = append([]string{"HOME=" + home}, env...)
	p.command.Stdout, p.command.Stderr = &p.stdout, &p.stderr
	p.command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(p.command.StdinPipe())(t) // The embedded servers end with their input.
	require.NoError(t, p.command.Start())
	go func() {
		_ = p.command.Wait() // ProcessState has the result.
		close(p.exited)
	}()
	return p
}

// sharedDir returns a directory that lasts until all tests are over.
func sharedDir(t testing.TB) string {
	dir, err := os.MkdirTemp("", "espalier-test") //nolint:usetesting // It outlives the test.
	require.NoError(t, err)
	afterAll = append(afterAll, func() { _ = os.RemoveAll(dir) })
	return dir
}

// prints returns the first match of the pattern in the program's output.
func (p *program) prints(t testing.TB, pattern string) []string {
	t.Helper()
	deadline := time.After(patience)
	wanted := regexp.MustCompile(pattern)
	for last := false; ; {
		if match := wanted.FindStringSubmatch(p.stdout.String() + p.stderr.String()); match != nil {
			return match
		}
		require.False(t, last, "no output matches %s:\n%s\n%s", pattern, &p.stdout, &p.stderr)
		select {
		case <-time.After(50 * time.Millisecond):
		case <-p.exited:
			last = true // It may have printed since the last look.
		case <-deadline:
			last = true
		}
	}
}

// wait returns the exit code.
func (p *program) wait(t testing.TB) int {
	t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.kill()
		require.FailNow(t, "the program did not end", "%s\n%s", &p.stdout, &p.stderr)
	}
	return p.command.ProcessState.ExitCode()
}

// signal reaches the program's process group, as a terminal's would, and returns the exit code.
func (p *program) signal(t testing.TB, signal syscall.Signal) int {
	t.Helper()
	require.NoError(t, syscall.Kill(-p.command.Process.Pid, signal))
	return p.wait(t)
}

func (p *program) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *program) kill() {
	_ = p.command.Process.Kill() // It may have ended.
	<-p.exited
}

// succeeds returns the standard output.
func (p *program) succeeds(t testing.TB) string {
	t.Helper()
	require.Zero(t, p.wait(t), "%s", &p.stderr)
	return p.stdout.String()
}

// fails returns the error output.
func (p *program) fails(t testing.TB) string {
	t.Helper()
	require.NotZero(t, p.wait(t), "%s", &p.stdout)
	return p.stderr.String()
}

// child is a process that espalier has started.
type child struct {
	pid  int
	args string
}

// processes returns those that are alive, by the pid of their parent.
func processes(t require.TestingT) map[int][]child {
	out, err := exec.Command("ps", "-A", "-ww", "-o", "pid=,ppid=,stat=,args=").Output()
	require.NoError(t, err)
	byParent := map[int][]child{}
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		pid, _ := strconv.Atoi(fields[0])
		parent, _ := strconv.Atoi(fields[1])
		if !strings.HasPrefix(fields[2], "Z") {
			byParent[parent] = append(byParent[parent], child{pid, line})
		}
	}
	return byParent
}

func (p *program) children(t require.TestingT) []child { return processes(t)[p.command.Process.Pid] }

func survivors(t require.TestingT, children []child) []child {
	var alive []child
	for _, siblings := range processes(t) {
		for _, process := range siblings {
			if slices.ContainsFunc(children, func(c child) bool { return c.pid == process.pid }) {
				alive = append(alive, process)
			}
		}
	}
	return alive
}

func writeFile(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.yaml")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
