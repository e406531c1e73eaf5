package poolcheck

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

// A sysctl is a file under /proc/sys, so Linux's limits for paths and for file names apply.
const (
	maxSysctl     = 4096 - len("/proc/sys/")
	maxSysctlPart = 255
)

var (
	sysctlDirectory = regexp.MustCompile(`^(\*|[[:alnum:]-][\w/-]*)$`)
	sysctlFile      = regexp.MustCompile(`^[\w/-]*[[:alnum:]]$`)
)

func sysctls(settings map[string]string, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		errs = append(errs, check.Invalid(at.Key(name), name, sysctlProblems(name))...)
		errs = append(errs, check.Required(settings[name], at.Key(name))...)
	}
	return errs
}

func sysctlProblems(name string) []string {
	parts := strings.Split(name, ".")
	if len(name) > maxSysctl || slices.ContainsFunc(parts, func(part string) bool { return len(part) > maxSysctlPart }) {
		return []string{fmt.Sprintf("may have at most %d characters, and %d between two dots", maxSysctl, maxSysctlPart)}
	}
	directories, file := parts[:len(parts)-1], parts[len(parts)-1]
	isMalformed := func(directory string) bool { return !sysctlDirectory.MatchString(directory) }
	if slices.ContainsFunc(directories, isMalformed) || !sysctlFile.MatchString(file) {
		return []string{"must be the name of a sysctl, such as net.ipv4.conf.*.rp_filter"}
	}
	return nil
}
