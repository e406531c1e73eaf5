package screen

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/espalier-project/espalier/cmd/espalier/internal/insight"
)

// Explanation prints the verdict, the facts, the blockers, what comes next and what helps.
func (s *Screen) Explanation(e *insight.Explanation, now time.Time) error {
	s.line(redIf(e.Trouble, green), "%s: %s", e.Object, e.Title())
	s.line(plain, "  %s", e.Message)
	var facts [][]string
	for _, f := range e.Facts {
		facts = append(facts, []string{f.Name, f.Value})
	}
	if len(facts) > 0 {
		s.heading("Facts")
	}
	s.indentedTable(facts)
	if len(e.Blockers) > 0 {
		s.heading("Blocked by")
		s.tree(e, "  ")
	}
	s.next(e.Next, now)
	s.remedies(remediesIn(e))
	s.hidden(e.Hidden)
	return s.flush()
}

func redIf(trouble bool, otherwise style) style {
	if trouble {
		return red
	}
	return otherwise
}

// tree prints an object's blockers, each with its own below it.
func (s *Screen) tree(e *insight.Explanation, indent string) {
	const maxShown = 10
	for i, b := range e.Blockers {
		if i == maxShown {
			s.line(plain, "%s└─ and %d more", indent, len(e.Blockers)-maxShown)
			return
		}
		branch, below := "├─ ", "│  "
		if i == len(e.Blockers)-1 {
			branch, below = "└─ ", "   "
		}
		words := []string{b.String(), b.Title(), b.Message}
		words = slices.DeleteFunc(words, func(w string) bool { return w == "" })
		// A Shoot's message repeats those of the objects below it.
		if len(b.Blockers) > 0 && b.Reason != "" {
			words = words[:2]
		}
		s.line(redIf(b.Trouble, plain), "%s%s%s", indent, branch, strings.Join(words, ": "))
		s.tree(b, indent+below)
	}
}

func (s *Screen) next(steps []insight.Step, now time.Time) {
	if len(steps) > 0 {
		s.heading("Next")
	}
	for _, step := range steps {
		if step.At == nil {
			s.line(plain, "  %s", step.What)
		} else {
			wait := duration.HumanDuration(max(0, step.At.Sub(now)))
			s.line(plain, "  %s (in %s): %s", step.At.Format(time.RFC3339), wait, step.What)
		}
	}
}

// remediesIn returns the remedies of an explanation and of all its blockers, once each and the deepest first.
func remediesIn(e *insight.Explanation) (all []insight.Remedy) {
	var found []insight.Remedy
	for _, b := range e.Blockers {
		found = append(found, remediesIn(b)...)
	}
	for _, r := range append(found, e.Remedies...) {
		if !slices.ContainsFunc(all, func(known insight.Remedy) bool { return reflect.DeepEqual(known, r) }) {
			all = append(all, r)
		}
	}
	return all
}

func (s *Screen) remedies(all []insight.Remedy) {
	if len(all) > 0 {
		s.heading("What helps")
	}
	for _, r := range all {
		s.line(plain, "  # %s:", r.Why)
		for _, command := range r.Commands {
			words := make([]string, len(command))
			for i, word := range command {
				words[i] = ShellWord(word)
			}
			s.line(plain, "  %s", strings.Join(words, " "))
		}
	}
}
