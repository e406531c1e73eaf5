// Package rootfs moves a process into a root directory that holds only what it is given.
package rootfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Where the supervisor and each machine have the programs, the CNI plugins and the image archives.
const (
	OwnDir    = "/opt/espalier"
	BinDir    = OwnDir + "/bin"
	CNIDir    = OwnDir + "/cni"
	ImagesDir = OwnDir + "/images"
	// Self is espalier-node, which runs the program that its first argument names.
	Self = BinDir + "/espalier-node"
)

// The new root is put together here. Whatever the folder hides has been opened before.
const staging = "/tmp"

// Bind is a file or folder of the old root that the new one gets.
type Bind struct {
	Source, Target string
	Writable       bool
	// Optional is for what not every distribution has.
	Optional bool
	// Copied is for a small file that the host replaces, as ldconfig does. Linux could not bind it a second time.
	Copied bool
}

// System returns the host's programs, libraries and trusted CAs, and the devices that any container has.
func System() []Bind {
	var binds []Bind
	for _, path := range []string{
		"/usr", "/bin", "/sbin", "/lib", "/lib64", "/nix/store", "/etc/alternatives",
		"/etc/ssl/certs", "/etc/ca-certificates", "/etc/pki/tls/certs", "/etc/pki/ca-trust",
	} {
		binds = append(binds, Bind{Source: path, Target: path, Optional: true})
	}
	for _, path := range []string{"/etc/ld.so.cache", "/etc/protocols", "/etc/services"} {
		binds = append(binds, Bind{Source: path, Target: path, Optional: true, Copied: true})
	}
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		binds = append(binds, Bind{Source: "/dev/" + name, Target: "/dev/" + name, Writable: true})
	}
	return binds
}

// Root is a root directory that is yet to be entered.
type Root struct {
	trees []tree
	// copies has the content of files, by their path.
	copies map[string][]byte
}

// tree is a copy of a mount that is attached nowhere.
type tree struct {
	*os.File
	target string
}

// Open takes hold of the sources. The process may then change to a user who could not have reached them.
func Open(binds []Bind) (*Root, error) {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return nil, fmt.Errorf("making the mounts private: %w", err)
	}
	root := &Root{copies: map[string][]byte{}}
	for _, b := range binds {
		err := root.add(b)
		if b.Optional && errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("binding %s: %w", b.Source, err)
		}
	}
	return root, nil
}

func (r *Root) add(b Bind) error {
	if b.Copied {
		content, err := os.ReadFile(b.Source)
		if err == nil {
			r.copies[b.Target] = content
		}
		return err
	}
	fd, err := unix.OpenTree(unix.AT_FDCWD, b.Source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return err
	}
	r.trees = append(r.trees, tree{os.NewFile(uintptr(fd), b.Source), b.Target})
	if b.Writable {
		return nil
	}
	readOnly := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}
	return unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, readOnly)
}

// Mount is a new file system.
type Mount struct{ Type, Target, Options string }

// Enter mounts the file systems and then the binds in an empty root, and leaves the old root for good.
func (r *Root) Enter(mounts []Mount) error {
	for _, m := range append([]Mount{{Type: "tmpfs", Target: "/", Options: "mode=755"}}, mounts...) {
		target := filepath.Join(staging, m.Target)
		if err := os.MkdirAll(target, 0o755); err != nil {
			return err
		}
		if err := unix.Mount(m.Type, target, m.Type, 0, m.Options); err != nil {
			return fmt.Errorf("mounting %s: %w", m.Target, err)
		}
	}
	for _, t := range r.trees {
		if err := errors.Join(t.attach(), t.Close()); err != nil {
			return fmt.Errorf("binding %s: %w", t.Name(), err)
		}
	}
	for path, content := range r.copies {
		if err := Write(filepath.Join(staging, path), string(content)); err != nil {
			return err
		}
	}
	if err := unix.Chdir(staging); err != nil {
		return err
	}
	// This stacks the old root on the new one, from where it is then taken off.
	if err := unix.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("changing the root: %w", err)
	}
	return errors.Join(unix.Unmount(".", unix.MNT_DETACH), unix.Chdir("/"))
}

func (t tree) attach() error {
	info, err := t.Stat()
	if err != nil {
		return err
	}
	target := filepath.Join(staging, t.target)
	if info.IsDir() {
		err = os.MkdirAll(target, 0o755)
	} else {
		err = Write(target, "")
	}
	if err != nil {
		return err
	}
	return unix.MoveMount(int(t.Fd()), "", unix.AT_FDCWD, target, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

// Write writes a file, and makes its folder if need be.
func Write(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o644)
}
