package effect

import (
	"reflect"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Warnings tells the user what an object asks for and will not get. The object is of a served version, and has its
// defaults. setDefaults gives an object of that version all that the API fills in by itself.
func Warnings(given runtime.Object, setDefaults func(runtime.Object)) []string {
	// Some defaults depend on other fields, so the object to compare with keeps all that takes effect.
	plain := given.DeepCopyObject()
	clearIgnored(reflect.ValueOf(plain))
	setDefaults(plain)
	var found findings
	found.searchEffective(nil, reflect.ValueOf(given), reflect.ValueOf(plain))
	return withoutRepeats(slices.Concat(found.ignored, ignoredValues(given), found.partial))
}

func noEffect(path *field.Path) string { return path.String() + " has no effect in Espalier" }

// clearIgnored removes every field that has no effect.
func clearIgnored(v reflect.Value) {
	v = reflect.Indirect(v)
	switch {
	case !v.IsValid():
	case isListOfGardeners(v.Type()):
		for i := range v.Len() {
			clearIgnored(v.Index(i))
		}
	case isGardeners(v.Type()):
		for _, m := range settingsOf(v.Type()) {
			if m.takesEffect {
				clearIgnored(v.FieldByIndex(m.index))
			} else {
				v.FieldByIndex(m.index).SetZero()
			}
		}
	}
}

// findings are the warnings for fields that have no effect, and for those that have only a part of it.
type findings struct{ ignored, partial []string }

// searchEffective looks inside a value that takes effect for fields that do not.
func (f *findings) searchEffective(at *field.Path, given, plain reflect.Value) {
	given, plain = reflect.Indirect(given), reflect.Indirect(plain)
	switch {
	case !plain.IsValid():
	case isListOfGardeners(given.Type()):
		for i := range min(given.Len(), plain.Len()) {
			f.searchEffective(at.Index(i), given.Index(i), plain.Index(i))
		}
	case isGardeners(given.Type()):
		for _, m := range settingsOf(given.Type()) {
			f.searchMember(at, m, given.FieldByIndex(m.index), plain.FieldByIndex(m.index))
		}
	}
}

func (f *findings) searchMember(parent *field.Path, m member, given, plain reflect.Value) {
	if isAbsent(given) {
		return
	}
	at := parent.Child(m.name)
	if !m.takesEffect {
		f.searchIgnored(at, given, plain)
		return
	}
	if m.warning != "" {
		f.partial = append(f.partial, at.String()+": "+m.warning)
	}
	f.searchEffective(at, given, plain)
}

// searchIgnored warns of a value without effect that differs from its default. If the default is an object, the
// warnings name the fields that differ.
func (f *findings) searchIgnored(at *field.Path, given, byDefault reflect.Value) {
	if isAbsent(given) || equality.Semantic.DeepEqual(given.Interface(), byDefault.Interface()) {
		return
	}
	given, byDefault = reflect.Indirect(given), reflect.Indirect(byDefault)
	if !byDefault.IsValid() || !isGardeners(given.Type()) {
		f.ignored = append(f.ignored, noEffect(at))
		return
	}
	for _, m := range settingsOf(given.Type()) {
		f.searchIgnored(at.Child(m.name), given.FieldByIndex(m.index), byDefault.FieldByIndex(m.index))
	}
}

// maxRepeats is for how many items of a list the same warning is spelled out.
const maxRepeats = 3

var listIndex = regexp.MustCompile(`\[\d+\]`)

// withoutRepeats lets one warning with [*] stand for the further items of a list. An API server drops all warnings
// beyond 4,096 characters, so one field of many worker pools would otherwise hide the other fields.
func withoutRepeats(warnings []string) []string {
	var kept []string
	seen := map[string]int{}
	for _, warning := range warnings {
		general := listIndex.ReplaceAllLiteralString(warning, "[*]")
		seen[general]++
		switch {
		case seen[general] <= maxRepeats:
			kept = append(kept, warning)
		case seen[general] == maxRepeats+1:
			kept = append(kept, general)
		}
	}
	return kept
}
