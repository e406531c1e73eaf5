package release

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var (
	commandSection = regexp.MustCompile(`(?m)^.*Commands:\n((?:  \S.*\n)+)`)
	// One space after a flag leads to the name of its value, and more lead to its description.
	flagLine = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)( \S)?`)
)

// commandsAndFlags reads the help of every command.
func commandsAndFlags(t *testing.T, v version) []string {
	var items []string
	var visit func(path ...string)
	visit = func(path ...string) {
		help := run(t, ".", slices.Concat([]string{v.binary}, path, []string{"--help"})...)
		command := strings.Join(append([]string{"espalier"}, path...), " ")
		items = append(items, command)
		items = append(items, flagsIn(command, help)...)
		for _, name := range commandsIn(help) {
			visit(append(slices.Clone(path), name)...)
		}
	}
	visit()
	return items
}

func commandsIn(help string) []string {
	var names []string
	for _, section := range commandSection.FindAllStringSubmatch(help, -1) {
		for line := range strings.Lines(section[1]) {
			names = append(names, strings.Fields(line)[0])
		}
	}
	return names
}

func flagsIn(command, help string) []string {
	var items []string
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		shorthand, name, takesValue := match[1], match[2], match[3] != ""
		if takesValue {
			items = append(items, command+" "+name+" VALUE")
		} else {
			items = append(items, command+" "+name)
		}
		if shorthand != "" {
			items = append(items, command+" "+shorthand+" is "+name)
		}
	}
	return items
}

func TestHelpGivesCommandsFlagsAndShorthands(t *testing.T) {
	const help = `Usage:
  tool [command]

Available Commands:
  start       Start it, unlike --stop
  stop        Stop it

Flags:
      --dir DIR   where, as for --other
  -w, --watch     again and again
`
	assert.Equal(t, []string{"start", "stop"}, commandsIn(help))
	assert.Equal(t, []string{"tool --dir VALUE", "tool --watch", "tool -w is --watch"}, flagsIn("tool", help))
}
