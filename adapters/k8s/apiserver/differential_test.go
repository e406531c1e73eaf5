package apiserver

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// The differential test compares this server's answers with those of Gardener's. In testdata/differential:
//
//   - world.yaml has the objects that the requests refer to.
//   - Each other NAME.yaml begins with a subject, whose fields are changed one by one. The objects that follow it exist
//     while it is updated.
//     A maintenance window does not begin on the hour, so that a random default never equals it.
//   - NAME.answers has what Gardener has answered.
//   - differences.yml lists where the answers are meant to differ.
const differentialData = "testdata/differential"

const (
	// With this variable, the requests first go to Gardener's API server, and its answers are recorded anew.
	gardenerKubeconfig = "ESPALIER_TEST_GARDENER_KUBECONFIG"
	// With this one, they go to a running garden of Espalier's, and not to the server in memory.
	espalierKubeconfig = "ESPALIER_TEST_ESPALIER_KUBECONFIG"
)

// knownDifference excuses some requests.
type knownDifference struct {
	// Topic is the first cell of a row in docs/gardener.md.
	Topic string `json:"topic"`
	// Requests are patterns for a subject, a request and its difference, as the test prints them.
	Requests []*regexp.Regexp `json:"requests"`
}

// agreement counts the requests of all subjects.
type agreement struct {
	sync.Mutex
	subjects, requests, refusedByGardener int
	// differing counts by topic.
	differing map[string]int
}

func TestTheAPIGivesGardenersAnswers(t *testing.T) {
	known := knownDifferences(t)
	files, err := filepath.Glob(differentialData + "/*.yaml")
	require.NoError(t, err)
	files = slices.DeleteFunc(files, func(file string) bool { return filepath.Base(file) == "world.yaml" })
	total := &agreement{differing: map[string]int{}}
	for _, file := range files {
		subject := strings.TrimSuffix(filepath.Base(file), ".yaml")
		t.Run(subject, func(t *testing.T) {
			if os.Getenv(gardenerKubeconfig)+os.Getenv(espalierKubeconfig) == "" {
				t.Parallel() // On a running server, one subject's objects would be in the way of another's.
			}
			gardeners, ours := answersOfBoth(t, file)
			total.count(t, subject, gardeners, ours, known)
		})
	}
	t.Cleanup(func() {
		if total.subjects == len(files) && !testing.Short() {
			total.assertEnough(t, known)
		}
	})
}

func answersOfBoth(t *testing.T, file string) (gardeners, ours answers) {
	objects, record := documentsIn(t, file), strings.TrimSuffix(file, ".yaml")+".answers"
	memory := newInMemory(t, objects[0])
	// Both servers have the same decoder, so comparing its refusals would only flatter the result.
	mutations := slices.DeleteFunc(mutationsOf(objects[0]), func(m mutation) bool {
		_, err := memory.decodeLeniently(m.manifest)
		return err != nil
	})
	if kubeconfig := os.Getenv(gardenerKubeconfig); kubeconfig != "" {
		recorded := ask(t, newRemote(t, kubeconfig), objects, mutations)
		recorded.write(t, record)
		for _, request := range slices.Sorted(maps.Keys(recorded)) {
			if recorded[request].refused {
				t.Logf("Gardener refuses %s: %s", request, recorded[request].why)
			}
		}
	}
	if testing.Short() {
		mutations = everyTenth(mutations)
	}
	var server comparedServer = memory
	if kubeconfig := os.Getenv(espalierKubeconfig); kubeconfig != "" {
		server = newRemote(t, kubeconfig)
	}
	return readAnswers(t, record), ask(t, server, objects, mutations)
}

// ask sends each mutation as a creation, and then as an update of the stored subject.
func ask(t *testing.T, server comparedServer, objects []document, mutations []mutation) answers {
	removeAll := func() {
		for _, o := range slices.Backward(objects) {
			server.remove(o)
		}
	}
	for _, o := range documentsIn(t, differentialData+"/world.yaml") {
		server.put(o)
	}
	removeAll() // An interrupted run may have left them.
	subject, all := objects[0], answers{}
	for _, m := range mutations {
		result, err := server.tryCreate(m.manifest)
		all["create "+m.name] = answerTo(m.manifest, result, err)
	}
	require.Empty(t, all["create "+unchanged].why)
	for _, o := range objects {
		server.put(o)
	}
	defer removeAll()
	for _, m := range mutations {
		if !strings.HasPrefix(m.name, "metadata.name ") {
			result, err := server.tryPatch(subject, mergePatch(subject, m.manifest))
			all["update "+m.name] = answerTo(m.manifest, result, err)
		}
	}
	return all
}

func (a *agreement) count(t *testing.T, subject string, gardeners, ours answers, known []knownDifference) {
	a.Lock()
	defer a.Unlock()
	a.subjects++
	for _, request := range slices.Sorted(maps.Keys(ours)) {
		theirs, recorded := gardeners[request]
		require.True(t, recorded, "Gardener's answer to %q is not recorded; see %s", request, gardenerKubeconfig)
		a.requests++
		if theirs.refused {
			a.refusedByGardener++
		}
		difference := ours[request].differenceFrom(theirs)
		if difference == "" {
			continue
		}
		line := subject + " " + request + ": " + difference
		topic := topicOf(line, known)
		a.differing[topic]++
		if topic == "" {
			t.Error(line)
		}
	}
}

func (a *agreement) assertEnough(t *testing.T, known []knownDifference) {
	agreeing := a.requests
	for _, count := range a.differing {
		agreeing -= count
	}
	share := float64(agreeing) / float64(a.requests)
	t.Logf("Of %d requests, Gardener refuses %d. %d get the same answer (%.2f%%). The others, by topic: %v",
		a.requests, a.refusedByGardener, agreeing, 100*share, a.differing)
	assert.GreaterOrEqual(t, share, 0.99)
	for _, d := range known {
		assert.Positive(t, a.differing[d.Topic], "no request differs any more in %q", d.Topic)
	}
}

func topicOf(line string, known []knownDifference) string {
	for _, d := range known {
		if slices.ContainsFunc(d.Requests, func(r *regexp.Regexp) bool { return r.MatchString(line) }) {
			return d.Topic
		}
	}
	return ""
}

// knownDifferences fails the test if one of them is not in the manual.
func knownDifferences(t *testing.T) []knownDifference {
	text, err := os.ReadFile(differentialData + "/differences.yml")
	require.NoError(t, err)
	var known []knownDifference
	require.NoError(t, yaml.UnmarshalStrict(text, &known))
	manual, err := os.ReadFile("../../../docs/gardener.md")
	require.NoError(t, err)
	for _, d := range known {
		assert.True(t, strings.Contains(string(manual), "\n| "+d.Topic+" |"), "docs/gardener.md has no row %q", d.Topic)
	}
	return known
}

func documentsIn(t *testing.T, file string) []document {
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	return convert(strings.Split(string(text), "\n---\n"), func(part string) document { return parse(t, part) })
}

func everyTenth(mutations []mutation) (sample []mutation) {
	for ten := range slices.Chunk(mutations, 10) {
		sample = append(sample, ten[0])
	}
	return sample
}

// mergePatch returns the patch with which merge turns one document into the other.
func mergePatch(from, to document) document {
	patch := document{}
	for key := range from {
		if _, kept := to[key]; !kept {
			patch[key] = nil
		}
	}
	for key, value := range to {
		was, wasDocument := from[key].(document)
		is, isDocument := value.(document)
		switch {
		case reflect.DeepEqual(from[key], value):
		case wasDocument && isDocument:
			patch[key] = mergePatch(was, is)
		default:
			patch[key] = value
		}
	}
	return patch
}
