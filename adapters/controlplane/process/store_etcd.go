package process

import (
	"errors"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
)

var errReplaced = errors.New("it is restarting because etcd's files have been replaced")

// prepareStart brings the files up to date. It fails if the component must not start, because keys or data are lost.
func (s *store) prepareStart(component components.Component) error {
	defer s.lock()()
	files, err := s.check()
	if err != nil {
		s.problem = err
		return err
	}
	// If a file cannot be written, the component may still start, and exits with its own message if it needs that file.
	s.problem = s.writeDerived(files)
	if component.StoresData {
		return s.etcd.starting()
	}
	return nil
}

func (s *store) withEtcd(use func(*etcdData)) {
	defer s.lock()()
	use(&s.etcd)
}

// checkRunningEtcd fails if the components must stop, because what etcd acknowledges would not be kept.
// That includes an etcd that has already crashed on the damage.
func (s *store) checkRunningEtcd() error {
	defer s.lock()()
	serving := s.etcd.open != nil
	exited := !s.etcd.running && s.record.ServedAs != ""
	if !serving && !exited {
		return nil
	}
	if err := s.etcd.check(); err != nil || exited {
		return err
	}
	if s.etcd.replaced() {
		return errReplaced
	}
	s.etcd.recordOpenFiles() // etcd may have begun a new log.
	return nil
}
