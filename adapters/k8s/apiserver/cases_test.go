package apiserver

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// testCase is one row of a table. To add a case, add a row to the table of its kind:
//
//	{"a region that the CloudProfile lacks", `spec: {region: mars}`, refused("spec.region")},
//
// The patch is YAML. testCreate merges it into a valid manifest, and testPatch sends it as a
// merge patch for a stored object. No case sees what another has written.
type testCase struct {
	name  string
	patch string
	want  expectation
}

func (g testGarden) testCreate(manifest string, cases []testCase) {
	g.run(cases, func(g testGarden, patch string) response { return g.create(manifest, patch) })
}

func (g testGarden) testPatch(manifest string, cases []testCase) {
	g.run(cases, func(g testGarden, patch string) response { return g.patch(manifest, patch) })
}

func (g testGarden) run(cases []testCase, send func(g testGarden, patch string) response) {
	for _, c := range cases {
		g.t.Run(c.name, func(t *testing.T) {
			defer g.etcd.snapshot()()
			inSubtest := g
			inSubtest.t = t
			send(inSubtest, c.patch).must(c.want)
		})
	}
}

// response is the server's answer to one request.
type response struct {
	t        *testing.T
	err      error
	object   document
	warnings []string
	// generationBefore is that of the stored object which a patch was for.
	generationBefore int64
}

// expectation fails the test unless the response is as expected.
type expectation func(response)

func (r response) must(expectations ...expectation) {
	r.t.Helper()
	for _, check := range expectations {
		check(r)
	}
}

func accepted(r response) {
	r.t.Helper()
	require.NoError(r.t, r.err)
}

// refused expects a refusal that names these fields and no others.
func refused(paths ...string) expectation {
	return func(r response) {
		r.t.Helper()
		require.True(r.t, apierrors.IsInvalid(r.err) || apierrors.IsForbidden(r.err), "want a refusal, got %v", r.err)
		status, _ := errors.AsType[*apierrors.StatusError](r.err)
		got := convert(status.Status().Details.Causes, func(c metav1.StatusCause) string { return c.Field })
		assert.ElementsMatch(r.t, paths, sets.List(sets.New(got...)), "%v", r.err)
	}
}

// refusedWith expects a refusal whose message contains the text.
func refusedWith(text string) expectation {
	return func(r response) {
		r.t.Helper()
		require.ErrorContains(r.t, r.err, text)
		assert.False(r.t, apierrors.IsInternalError(r.err), "%v", r.err)
	}
}

// storedWith expects the object to have the fields of the YAML. A field that is null there must be absent.
func storedWith(text string) expectation {
	return func(r response) {
		r.t.Helper()
		accepted(r)
		want := parse(r.t, text)
		assert.Equal(r.t, want, onlyFieldsOf(want, r.object))
	}
}

// onlyFieldsOf returns what got has at the fields that want names.
func onlyFieldsOf(want, got any) any {
	switch want := want.(type) {
	case document:
		all, _ := got.(document)
		picked := document{}
		for key := range want {
			picked[key] = onlyFieldsOf(want[key], all[key])
		}
		return picked
	case []any:
		items, _ := got.([]any)
		picked := slices.Clone(items)
		for i := range min(len(want), len(items)) {
			picked[i] = onlyFieldsOf(want[i], items[i])
		}
		return picked
	}
	return got
}

// warns expects the write to be accepted with exactly these warnings.
func warns(warnings ...string) expectation {
	return func(r response) {
		r.t.Helper()
		accepted(r)
		assert.Equal(r.t, warnings, r.warnings)
	}
}

func raisesGeneration(r response) {
	r.t.Helper()
	storedWith(fmt.Sprintf("metadata: {generation: %d}", r.generationBefore+1))(r)
}

func keepsGeneration(r response) {
	r.t.Helper()
	storedWith(fmt.Sprintf("metadata: {generation: %d}", r.generationBefore))(r)
}

// both expects two things of one response.
func both(first, second expectation) expectation {
	return func(r response) {
		r.t.Helper()
		r.must(first, second)
	}
}

// numbered returns a YAML list of count items, each with its index in place of "#".
func numbered(count int, item string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = strings.ReplaceAll(item, "#", strconv.Itoa(i))
	}
	return "[" + strings.Join(items, ", ") + "]"
}
