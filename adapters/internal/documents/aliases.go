package documents

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// checkAliases refuses YAML whose aliases would repeat more than maxBytes. The decoder limits
// how many aliases there are, but not how long each is: 200 KiB of text can stand for gigabytes.
func checkAliases(text string) error {
	if !strings.Contains(text, "&") || !strings.Contains(text, "*") {
		return nil
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	e := expansion{anchored: map[*yaml.Node]int{}}
	// The loop also ends at a syntax error, which is for the real decoder to describe.
	for document := new(yaml.Node); decoder.Decode(document) == nil; document = new(yaml.Node) {
		e.measure(document)
		if e.repeated > maxBytes {
			return fmt.Errorf("its YAML aliases stand for more than %d MiB", maxBytes>>20)
		}
	}
	return nil
}

// expansion adds up what aliases stand for, without expanding them.
type expansion struct {
	// anchored has the expanded size of each node that an alias can name.
	anchored map[*yaml.Node]int
	repeated int
}

// measure returns about how many bytes the node has once expanded, but no more than it takes to pass maxBytes.
func (e *expansion) measure(node *yaml.Node) int {
	if node.Kind == yaml.AliasNode {
		e.repeated = min(e.repeated+e.anchored[node.Alias], maxBytes+1)
		return e.anchored[node.Alias]
	}
	size := len(node.Value) + 1
	for _, child := range node.Content {
		size = min(size+e.measure(child), maxBytes+1)
	}
	if node.Anchor != "" {
		e.anchored[node] = size
	}
	return size
}
