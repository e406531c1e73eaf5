package process

import (
	"bytes"
	"errors"
	"os"
	"runtime"
	"syscall"

	"github.com/espalier-project/espalier/domain/shoot"
)

// shrink holds the lock, because a restore puts another control plane, which runs, into the same folder.
func (h *Host) shrink(p *plane) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if current := h.hosted[shoot.TechnicalID(p.store.name())]; current == nil || current.plane != p {
		return
	}
	if err := p.store.shrinkOnce(); err != nil {
		p.log.Warn("Could not free the unused end of etcd's log", "error", err)
	}
}

// shrinkOnce frees the disk space that a stopped etcd has reserved for its log, which is 61 MiB however little it has
// written. The log keeps its size and its content, so a crash in the middle does no harm.
func (s *store) shrinkOnce() error {
	defer s.lock()()
	if s.etcd.running || s.etcd.shrunk || s.problem != nil {
		return nil
	}
	s.etcd.shrunk = true
	var errs []error
	for _, spare := range []string{"0.tmp", "1.tmp"} { // An etcd that was killed leaves its next, empty log behind.
		errs = append(errs, os.RemoveAll(s.etcd.member("wal", spare)))
	}
	if logs := s.etcd.logs(); len(logs) > 0 && runtime.GOOS == "linux" {
		errs = append(errs, freeTrailingZeros(logs[len(logs)-1]))
	}
	return errors.Join(errs...)
}

func freeTrailingZeros(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // Nothing is buffered.
	info, err := file.Stat()
	if err != nil {
		return err
	}
	const blockSize, chunk = 512, 1 << 16
	if stat, known := info.Sys().(*syscall.Stat_t); known && stat.Blocks*blockSize < info.Size()-chunk {
		return nil // It has been done before a restart.
	}
	end, zeros, read := info.Size(), make([]byte, chunk), make([]byte, chunk)
	for ; end >= chunk; end -= chunk {
		if _, err := file.ReadAt(read, end-chunk); err != nil {
			return err
		}
		if !bytes.Equal(read, zeros) {
			break
		}
	}
	if end == info.Size() {
		return nil
	}
	return punchHole(file, end, info.Size()-end)
}
