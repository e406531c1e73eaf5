// Package testlog reads what a test binary prints with -test.v.
package testlog

import (
	"regexp"
	"strings"
)

var (
	// The lines after a header belong to the test that it names.
	header = regexp.MustCompile(`^=== (?:RUN|PAUSE|CONT|NAME) +(\S*)`)
	// The verdicts of subtests are indented by four spaces for each level.
	verdict = regexp.MustCompile(`^( *)--- (PASS|SKIP|FAIL): (\S+) `)
)

// Failures returns the output without what belongs to tests that have passed or were skipped.
// It keeps the tests that never ended, and what belongs to none, such as a panic.
func Failures(output string) string {
	fine := map[string]bool{}
	for line := range strings.Lines(output) {
		if name, result := verdictIn(line); result != "" {
			fine[name] = result != "FAIL"
		}
	}
	var kept strings.Builder
	var current string
	for line := range strings.Lines(output) {
		owner := current
		if match := header.FindStringSubmatch(line); match != nil {
			owner, current = match[1], match[1]
		}
		if name, result := verdictIn(line); result != "" {
			owner, current = name, ""
		}
		if !fine[owner] {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// verdictIn ignores a verdict that a test has quoted from another binary, which is indented further.
func verdictIn(line string) (name, result string) {
	match := verdict.FindStringSubmatch(line)
	if match == nil || len(match[1]) > 4*strings.Count(match[3], "/") {
		return "", ""
	}
	return match[3], match[2]
}
