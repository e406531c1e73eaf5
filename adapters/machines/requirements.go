package machines

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	subids "github.com/moby/sys/user"

	"github.com/espalier-project/espalier/adapters/machines/internal/protocol"
)

// rootsFirstID begins the range that root uses if it has no subordinate IDs. It is the last range of those that
// systemd's conventions set aside for containers.
const rootsFirstID = 0x6fff0000

// requirements are what the host must have in order to run machines.
type requirements struct {
	// node is the path of espalier-node.
	node               string
	files              protocol.HostFiles
	firstUID, firstGID int64
}

// findRequirements names all that is missing, each with its cure.
func findRequirements() (requirements, error) {
	if runtime.GOOS != "linux" {
		return requirements{}, errors.New("nodes need Linux; on this system, start with `espalier up --simulate local`")
	}
	var r requirements
	var missing, packages []string
	need := func(found, what, debianPackage string) string {
		if found == "" {
			missing, packages = append(missing, what), append(packages, debianPackage)
		}
		return found
	}
	r.files.Runc = need(findProgram("runc", "/usr/sbin", "/sbin"), "runc", "runc")
	r.files.NFT = need(findProgram("nft", "/usr/sbin", "/sbin"), "nft", "nftables")
	r.files.CNI = need(findCNI(), "the CNI plugins", "containernetworking-plugins")
	if os.Geteuid() != 0 {
		need(findProgram("newuidmap"), "newuidmap", "uidmap")
	}
	var lacks []string
	if len(missing) > 0 {
		const format = "%s (on Debian or Ubuntu, run `sudo apt-get install %s`)"
		lacks = append(lacks, fmt.Sprintf(format, strings.Join(missing, ", "), strings.Join(packages, " ")))
	}
	var lack string
	r.node, lack = findNode()
	lacks = append(lacks, lack, lacksUserNamespaces())
	r.firstUID, r.firstGID, lack = findIDs()
	lacks = slices.DeleteFunc(append(lacks, lack), func(lack string) bool { return lack == "" })
	if len(lacks) > 0 {
		return r, errors.New("to run nodes, the host needs " + strings.Join(lacks, "; and "))
	}
	return r, nil
}

// findProgram returns an absolute path, or "". It looks in PATH, and then in more folders.
func findProgram(name string, more ...string) string {
	candidates := []string{name}
	for _, dir := range more {
		candidates = append(candidates, filepath.Join(dir, name))
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil && filepath.IsAbs(path) {
			return path
		}
	}
	return ""
}

// findCNI returns the first folder that has the plugins, or "".
func findCNI() string {
	for _, dir := range []string{"/opt/cni/bin", "/usr/lib/cni", "/usr/libexec/cni"} {
		lacks := func(plugin string) bool { return findProgram(filepath.Join(dir, plugin)) == "" }
		if !slices.ContainsFunc([]string{"ptp", "host-local", "portmap"}, lacks) {
			return dir
		}
	}
	return ""
}

// findNode prefers the espalier-node beside this program, which is most likely of the same release.
func findNode() (path, lack string) {
	const name = "espalier-node"
	if self, err := os.Executable(); err == nil {
		path = findProgram(filepath.Join(filepath.Dir(self), name))
	}
	if path == "" {
		path = findProgram(name)
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", name + " beside espalier or in PATH (in a checkout, run `go install ./cmd/...`)"
	case info.Mode()&0o001 == 0: // The machines' root is neither its owner nor in its group.
		return "", fmt.Sprintf("an %s that every user may run (run `chmod a+rx %s`)", name, path)
	}
	return path, ""
}

func lacksUserNamespaces() string {
	settings := map[string]string{"user/max_user_namespaces": "15000"}
	if os.Geteuid() != 0 {
		settings["kernel/unprivileged_userns_clone"] = "1"
	}
	for name, cure := range settings {
		value, _ := os.ReadFile("/proc/sys/" + name) // Not every kernel has both.
		if strings.TrimSpace(string(value)) == "0" {
			return fmt.Sprintf("user namespaces (run `sudo sysctl %s=%s`)", strings.ReplaceAll(name, "/", "."), cure)
		}
	}
	return ""
}

func findIDs() (firstUID, firstGID int64, lack string) {
	names := []string{strconv.Itoa(os.Geteuid())}
	if current, err := user.LookupId(names[0]); err == nil {
		names = append(names, current.Username)
	}
	firstUID, firstGID = firstSubordinate("/etc/subuid", names), firstSubordinate("/etc/subgid", names)
	switch {
	case firstUID > 0 && firstGID > 0:
		return firstUID, firstGID, ""
	case os.Geteuid() == 0:
		return rootsFirstID, rootsFirstID, ""
	}
	const format = "%d subordinate IDs for your user (with a range that nobody has in /etc/subuid, run " +
		"`sudo usermod --add-subuids 1000000-1065535 --add-subgids 1000000-1065535 %s`)"
	return 0, 0, fmt.Sprintf(format, protocol.IDs, names[len(names)-1])
}

// firstSubordinate returns the start of a range that is large enough and does not hold root, or 0.
func firstSubordinate(file string, names []string) int64 {
	suits := func(r subids.SubID) bool {
		return slices.Contains(names, r.Name) && r.SubID > 0 && r.Count >= protocol.IDs
	}
	ranges, _ := subids.ParseSubIDFileFilter(file, suits) // Without the file there are none.
	if len(ranges) == 0 {
		return 0
	}
	return ranges[0].SubID
}
