package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/imports"
)

const gardenerAPIs = "github.com/gardener/gardener/pkg/apis/"

var (
	// Every type of these packages is served.
	served = []string{
		gardenerAPIs + "core/v1beta1",
		gardenerAPIs + "core/v1",
		gardenerAPIs + "security/v1alpha1",
		gardenerAPIs + "authentication/v1alpha1",
		"k8s.io/apimachinery/pkg/apis/meta/v1",
		"k8s.io/apimachinery/pkg/version",
	}
	// Of these, only the types that served ones refer to.
	referenced = []string{
		"k8s.io/api/core/v1", "k8s.io/api/rbac/v1", "k8s.io/api/autoscaling/v1",
		"k8s.io/apimachinery/pkg/api/resource", "k8s.io/apimachinery/pkg/runtime", "k8s.io/apimachinery/pkg/util/intstr",
		"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1",
	}

	description = regexp.MustCompile(`(?m)^\s*Description:\s+".*",\n`)
	tableEntry  = regexp.MustCompile(`(?m)^\t\t(\w+\.\w+)\{\}\.OpenAPIModelName\(\):\s+(schema_\w+)\(ref\),\n`)
	definition  = regexp.MustCompile(`(?ms)^func (schema_\w+)\(.*?^}\n`)
	modelName   = regexp.MustCompile(`(\w+\.\w+)\{\}\.OpenAPIModelName\(\)`)
	importLine  = regexp.MustCompile(`(?m)^\t(\w+) "(.+)"$`)
)

func writeOpenAPI(path string) error {
	source, err := runOpenAPIGen()
	if err != nil {
		return err
	}
	formatted, err := imports.Process(path, []byte(prune(description.ReplaceAllString(source, ""))), nil)
	if err != nil {
		return err
	}
	return os.WriteFile(path, formatted, 0o644)
}

func runOpenAPIGen() (string, error) {
	// The generator must be of the release that reads its output.
	version, err := goCommand("list", "-m", "-f", "{{.Version}}", "k8s.io/kube-openapi")
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "openapi")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // A leftover temporary directory does no harm.
	args := []string{
		"run", "k8s.io/kube-openapi/cmd/openapi-gen@" + strings.TrimSpace(string(version)), "--report-filename", os.DevNull,
		"--output-dir", dir, "--output-pkg", "openapi", "--output-file", "out.go",
	}
	if _, err := goCommand(append(append(args, served...), referenced...)...); err != nil {
		return "", err
	}
	source, err := os.ReadFile(filepath.Join(dir, "out.go"))
	return string(source), err
}

// prune drops the definitions that no served type leads to.
func prune(source string) string {
	bodies := map[string]string{}
	for _, match := range definition.FindAllStringSubmatch(source, -1) {
		bodies[match[1]] = match[0]
	}
	functions := map[string]string{}
	for _, match := range tableEntry.FindAllStringSubmatch(source, -1) {
		functions[match[1]] = match[2]
	}
	kept := map[string]bool{}
	var keep func(model string)
	keep = func(model string) {
		if function := functions[model]; !kept[function] {
			kept[function] = true
			for _, match := range modelName.FindAllStringSubmatch(bodies[function], -1) {
				keep(match[1])
			}
		}
	}
	for model := range functions {
		if isServed(source, model) {
			keep(model)
		}
	}
	return dropUnless(kept, definition, 1, dropUnless(kept, tableEntry, 2, source))
}

func isServed(source, model string) bool {
	alias, _, _ := strings.Cut(model, ".")
	header, _, _ := strings.Cut(source, "\nfunc ")
	return slices.ContainsFunc(importLine.FindAllStringSubmatch(header, -1), func(match []string) bool {
		return match[1] == alias && slices.Contains(served, match[2])
	})
}

// dropUnless removes each match whose given group is not a kept function.
func dropUnless(kept map[string]bool, pattern *regexp.Regexp, group int, source string) string {
	return pattern.ReplaceAllStringFunc(source, func(text string) string {
		if kept[pattern.FindStringSubmatch(text)[group]] {
			return text
		}
		return ""
	})
}
