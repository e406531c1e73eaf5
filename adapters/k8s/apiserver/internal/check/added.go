package check

import (
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

var listIndex = regexp.MustCompile(`\[\d+\]`)

// Added returns the errors of an edited object that the stored one does not have too. So an object that an earlier
// release accepted can still be edited, as long as the edit makes nothing worse.
//
// Two errors are the same if they have the same field, type and value. An item may move within its list, and each
// stored error excuses only one.
func Added(edited, stored field.ErrorList) field.ErrorList {
	edited, stored = withoutPairs(edited, stored, func(e *field.Error) string { return e.Field })
	anyIndex := func(e *field.Error) string { return listIndex.ReplaceAllString(e.Field, "") }
	edited, _ = withoutPairs(edited, stored, anyIndex)
	return edited
}

// withoutPairs takes each error that both lists have out of both.
func withoutPairs(a, b field.ErrorList, place func(*field.Error) string) (onlyA, onlyB field.ErrorList) {
	identity := func(e *field.Error) string {
		return (&field.Error{Field: place(e), Type: e.Type, BadValue: e.BadValue}).Error()
	}
	inB := map[string]field.ErrorList{}
	for _, e := range b {
		id := identity(e)
		inB[id] = append(inB[id], e)
	}
	paired := map[*field.Error]bool{}
	for _, e := range a {
		id := identity(e)
		if len(inB[id]) == 0 {
			onlyA = append(onlyA, e)
			continue
		}
		paired[inB[id][0]] = true
		inB[id] = inB[id][1:]
	}
	return onlyA, slices.DeleteFunc(slices.Clone(b), func(e *field.Error) bool { return paired[e] })
}
