package apiserver

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"
)

// answer is what a server has made of one request.
type answer struct {
	refused bool
	// changes say how the accepted object differs from the manifest: `spec.a="b"` is a value that the server has set,
	// and "spec.a" one that it has dropped.
	changes sets.Set[string]
	// why is a refusal's message. It is not recorded.
	why string
}

// answers maps the name of a request, such as "create spec.region emptied", to its answer.
type answers map[string]answer

// notCompared are the fields that differ from one request to the next, and those that Espalier is meant to fill in for
// every object. docs/gardener.md has a row for each of the latter.
var notCompared = regexp.MustCompile(`^(status|spec\.cloudProfileName$|` +
	`metadata\.(uid|resourceVersion|creationTimestamp|managedFields|annotations\.(confirmation\.)?espalier\.dev/))`)

func answerTo(manifest, result document, err error) answer {
	if err != nil {
		return answer{refused: true, why: err.Error()}
	}
	asked, got := leavesOf(manifest), leavesOf(result)
	if slices.Contains([]any{"CloudProfile", "ExposureClass", "Quota"}, manifest["kind"]) {
		delete(got, "metadata.generation") // Gardener does not count it for these.
	}
	changes := sets.New[string]()
	for path, value := range got {
		isRandom := strings.HasPrefix(path, "spec.maintenance.timeWindow.") && asked[path] == ""
		switch {
		case notCompared.MatchString(path), asked[path] == value:
		case isRandom:
			changes.Insert(path + "=random")
		default:
			changes.Insert(path + "=" + value)
		}
	}
	for path := range asked {
		if got[path] == "" && !notCompared.MatchString(path) {
			changes.Insert(path)
		}
	}
	return answer{changes: changes}
}

// leavesOf maps the path of each text, number and truth value to its JSON.
func leavesOf(d document) map[string]string {
	leaves := map[string]string{}
	var visit func(path string, value any)
	visit = func(path string, value any) {
		switch value := value.(type) {
		case nil:
		case document:
			for key, child := range value {
				visit(path+"."+key, child)
			}
		case []any:
			if strings.HasSuffix(path, ".architectures") { // Gardener fills these in, in random order.
				byText := func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) }
				value = slices.SortedFunc(slices.Values(value), byText)
			}
			for i, item := range value {
				visit(fmt.Sprintf("%s[%d]", path, i), item)
			}
		default:
			text, _ := json.Marshal(value) // It has been parsed from JSON.
			leaves[path[1:]] = string(text)
		}
	}
	visit("", d)
	return leaves
}

// differenceFrom says how an answer differs from Gardener's, or returns "".
func (a answer) differenceFrom(gardeners answer) string {
	switch {
	case a.refused && !gardeners.refused:
		return "only Espalier refuses it: " + a.why
	case gardeners.refused && !a.refused:
		return "only Gardener refuses it"
	case !a.changes.Equal(gardeners.changes):
		return fmt.Sprintf("only Gardener changes %v, and only Espalier %v",
			sets.List(gardeners.changes.Difference(a.changes)), sets.List(a.changes.Difference(gardeners.changes)))
	}
	return ""
}

// A file of answers has a line for each request, with tabs between its name, its verdict and its changes. Most changes
// are the same defaults, so a line lists only those by which it differs from the line of the unchanged subject.

const unchanged = "unchanged"

// baselineOf returns the changes that a request's line is relative to.
func (all answers) baselineOf(request string) sets.Set[string] {
	operation, mutation, _ := strings.Cut(request, " ")
	if mutation == unchanged {
		return nil
	}
	return all[operation+" "+unchanged].changes
}

func (all answers) write(t *testing.T, file string) {
	var text strings.Builder
	for _, request := range slices.Sorted(maps.Keys(all)) {
		line := []string{request, "refused"}
		if a := all[request]; !a.refused {
			line = append([]string{request, "accepted"}, sets.List(a.changes.SymmetricDifference(all.baselineOf(request)))...)
		}
		text.WriteString(strings.Join(line, "\t") + "\n")
	}
	require.NoError(t, os.WriteFile(file, []byte(text.String()), 0o644))
}

func readAnswers(t *testing.T, file string) answers {
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	relative := answers{}
	for line := range strings.Lines(string(text)) {
		cells := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		relative[cells[0]] = answer{refused: cells[1] == "refused", changes: sets.New(cells[2:]...)}
	}
	all := answers{}
	for request, a := range relative {
		if !a.refused {
			a.changes = a.changes.SymmetricDifference(relative.baselineOf(request))
		}
		all[request] = a
	}
	return all
}
