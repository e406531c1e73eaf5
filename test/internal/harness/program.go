package harness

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

	"github.com/stretchr/testify/require"
)

// Output is a buffer that a test may read while a process writes to it.
type Output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

// Write adds to the buffer.
func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

// String returns what has been written so far.
func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Program is a command that a test has started.
type Program struct {
	Command        *exec.Cmd
	Stdout, Stderr Output
	exited         chan struct{}
}

// Start runs a program with only the given variables and those of Main. The caller waits for it or kills it.
func Start(t testing.TB, env []string, path string, args ...string) *Program {
	t.Helper()
	p := &Program{Command: exec.Command(path, args...), exited: make(chan struct{})}
	p.Command.Env = slices.Concat(programEnv, env)
	p.Command.Stdout = &p.Stdout
	p.Command.Stderr = &p.Stderr
	p.Command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	Must(p.Command.StdinPipe())(t) // The embedded servers end when their input does.
	require.NoError(t, p.Command.Start())
	go func() {
		_ = p.Command.Wait() // ProcessState has the result.
		close(p.exited)
	}()
	return p
}

// Prints waits until the program's output matches the pattern, and returns the match and its groups.
func (p *Program) Prints(t testing.TB, pattern string) []string {
	t.Helper()
	deadline := time.After(Patience)
	wanted := regexp.MustCompile(pattern)
	for last := false; ; {
		if match := wanted.FindStringSubmatch(p.Stdout.String() + p.Stderr.String()); match != nil {
			return match
		}
		require.False(t, last, "no output matches %s:\n%s\n%s", pattern, &p.Stdout, &p.Stderr)
		select {
		case <-time.After(50 * time.Millisecond):
		case <-p.exited:
			last = true // It may have printed since the last look.
		case <-deadline:
			last = true
		}
	}
}

// Wait waits until the program has ended, and returns its exit code.
func (p *Program) Wait(t testing.TB) int {
	t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.Kill()
		require.FailNow(t, "the program did not end", "%s\n%s", &p.Stdout, &p.Stderr)
	}
	return p.Command.ProcessState.ExitCode()
}

// Signal reaches the program's process group, as a terminal's would, and returns the exit code.
func (p *Program) Signal(t testing.TB, signal syscall.Signal) int {
	t.Helper()
	require.NoError(t, syscall.Kill(-p.Command.Process.Pid, signal))
	return p.Wait(t)
}

// HasExited reports whether the program has ended.
func (p *Program) HasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Kill ends the program, and waits for that.
func (p *Program) Kill() {
	_ = p.Command.Process.Kill() // It may have ended.
	<-p.exited
}

// Succeeds waits for exit code 0, and returns the standard output.
func (p *Program) Succeeds(t testing.TB) string {
	t.Helper()
	require.Zero(t, p.Wait(t), "%s", &p.Stderr)
	return p.Stdout.String()
}

// Fails waits for another exit code than 0, and returns the error output.
func (p *Program) Fails(t testing.TB) string {
	t.Helper()
	require.Positive(t, p.Wait(t), "%s", &p.Stdout)
	return p.Stderr.String()
}

// Child is a process that espalier has started.
type Child struct {
	PID  int
	Args string
}

// Processes returns those that are alive, by the pid of their parent.
func Processes(t require.TestingT) map[int][]Child {
	out, err := exec.Command("ps", "-A", "-ww", "-o", "pid=,ppid=,stat=,args=").Output()
	require.NoError(t, err)
	byParent := map[int][]Child{}
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		pid, _ := strconv.Atoi(fields[0])
		parent, _ := strconv.Atoi(fields[1])
		if !strings.HasPrefix(fields[2], "Z") {
			byParent[parent] = append(byParent[parent], Child{pid, line})
		}
	}
	return byParent
}

// Children returns the processes that the program has started and that are alive.
func (p *Program) Children(t require.TestingT) []Child { return Processes(t)[p.Command.Process.Pid] }

// Survivors returns those of the children that are still alive.
func Survivors(t require.TestingT, children []Child) []Child {
	var alive []Child
	for _, siblings := range Processes(t) {
		for _, process := range siblings {
			if slices.ContainsFunc(children, func(c Child) bool { return c.PID == process.PID }) {
				alive = append(alive, process)
			}
		}
	}
	return alive
}

// WriteFile returns the path of a temporary file with this content.
func WriteFile(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.yaml")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// ReadFile returns the content of a file.
func ReadFile(t require.TestingT, path string) string {
	return string(Must(os.ReadFile(path))(t))
}

// Descendants returns every process that descends from one.
func Descendants(t require.TestingT, pid int) []Child {
	byParent := Processes(t)
	all := byParent[pid]
	for i := 0; i < len(all); i++ {
		all = append(all, byParent[all[i].PID]...)
	}
	return all
}
