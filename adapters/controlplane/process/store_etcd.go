package process

import (
	"errors"

	"github.com/espalier-project/espalier/domain/shoot"
)

// errReplaced is the cause of a restart.
var errReplaced = errors.New("it is restarting because etcd's files have been replaced")

// admit fails if a component must not start, because keys or data are lost.
func (s *store) admit(component shoot.Component) error {
	defer s.lock()()
	files, err := s.check()
	if err != nil {
		s.problem = err
		return err
	}
	s.problem = s.mend(files) // The component says so itself if it lacks a file that could not be written.
	if component == shoot.Etcd {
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
	s.etcd.noteOpen() // It may have begun a new log.
	return nil
}
