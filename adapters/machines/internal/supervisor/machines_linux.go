package supervisor

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/espalier-project/espalier/adapters/machines/internal/programs"
	"github.com/espalier-project/espalier/adapters/machines/internal/protocol"
	"github.com/espalier-project/espalier/domain/machine"
	"github.com/espalier-project/espalier/domain/object"
)

// running is a machine that has been booted. The supervisor's lock guards its Process.
type running struct {
	machine.Process
	first *os.Process
	// input is the machine's standard input.
	input *os.File
	// gone is closed once every process of the machine has ended.
	gone chan struct{}
}

func (m *running) note(progress protocol.Progress) {
	if progress.Up && !m.Up {
		m.Since = time.Now()
	}
	m.Up, m.Problem = progress.Up, object.Excerpt(progress.Problem)
}

// Boot starts a machine in namespaces of its own.
func (s *Supervisor) Boot(b protocol.Boot, _ *protocol.None) error {
	config := s.config.Load()
	if s.router == nil {
		return errors.New("the network is not running")
	}
	b.Ranges, b.ClusterCA, b.ClientCA = config.Network.Ranges, config.Network.ClusterCA, config.Network.ClientCA
	b.Registries = config.Registries
	disk, err := folder(protocol.DisksDir, b.Machine.Name)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(disk, 0o755); err != nil {
		return err
	}
	m, err := s.start(b.Machine.Name, disk)
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.machines[b.Machine.Name] = m
	s.mu.Unlock()
	if err := s.router.attach(b.Machine, m.first.Pid); err != nil {
		_ = m.input.Close() // Without its input, the machine exits and says why.
		return fmt.Errorf("connecting machine %s: %w", b.Machine.Name, err)
	}
	return json.NewEncoder(m.input).Encode(b)
}

// announceKeys tells each machine of a rotation.
func (s *Supervisor) announceKeys(keys protocol.Keys) {
	s.mu.Lock()
	all := slices.Collect(maps.Values(s.machines))
	s.mu.Unlock()
	for _, m := range all {
		// The write fails only if the machine has exited, or if its root user has stopped its first process.
		_ = m.input.SetWriteDeadline(time.Now().Add(time.Second))
		_ = json.NewEncoder(m.input).Encode(keys)
	}
}

func (s *Supervisor) start(name machine.Name, disk string) (*running, error) {
	stdin, input, inputErr := os.Pipe()
	output, stdout, outputErr := os.Pipe()
	defer stdin.Close()  //nolint:errcheck // The child has its own copy.
	defer stdout.Close() //nolint:errcheck // The child has its own copy.
	if err := errors.Join(inputErr, outputErr); err != nil {
		return nil, err
	}
	command := programs.Command(protocol.Machine, string(name), disk, dataDir+"/"+protocol.VolumesDir)
	command.Stdin, command.Stdout = stdin, stdout
	// A user namespace of its own keeps the machine's root from the router's namespace, and from the supervisor's mounts.
	same := []syscall.SysProcIDMap{{Size: protocol.IDs}}
	command.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID |
			syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
		UidMappings:                same,
		GidMappings:                same,
		GidMappingsEnableSetgroups: true,
	}
	exited, err := s.programs.Start(command)
	if err != nil {
		return nil, errors.Join(err, input.Close(), output.Close())
	}
	m := &running{first: command.Process, input: input, gone: make(chan struct{})}
	m.Since = time.Now()
	go s.follow(m, output, exited)
	return m, nil
}

// follow reads a machine's progress until it has exited.
func (s *Supervisor) follow(m *running, output *os.File, exited <-chan syscall.WaitStatus) {
	update := func(change func()) {
		s.mu.Lock()
		change()
		s.mu.Unlock()
		announceChange()
	}
	for lines := bufio.NewScanner(output); lines.Scan(); {
		var progress protocol.Progress
		if json.Unmarshal(lines.Bytes(), &progress) == nil {
			update(func() { m.note(progress) })
		}
	}
	_ = output.Close() // It was only read.
	// Linux reports the end of a namespace's first process only after that of all others.
	<-exited
	_ = m.input.Close() // Boot may have closed it.
	update(func() { m.Up, m.Exited = false, true })
	close(m.gone)
}

// Destroy ends a machine, if it runs, and deletes its disk.
func (s *Supervisor) Destroy(name machine.Name, _ *protocol.None) error {
	disk, err := folder(protocol.DisksDir, name)
	if err != nil {
		return err
	}
	s.mu.Lock()
	m := s.machines[name]
	delete(s.machines, name)
	s.mu.Unlock()
	if m != nil {
		_ = m.first.Kill() // It may have exited.
		<-m.gone
		_ = m.first.Release() // It cannot fail on Linux.
	}
	return os.RemoveAll(disk)
}
