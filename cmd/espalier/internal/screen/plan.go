package screen

import (
	"path"
	"time"

	"github.com/espalier-project/espalier/cmd/espalier/internal/insight"
)

var actions = map[insight.Action]struct {
	mark string
	style
}{insight.Create: {"+", green}, insight.Update: {"~", yellow}, insight.Delete: {"-", red}}

// Plan prints each pass with its changes, and then the outlook, if there is one.
func (s *Screen) Plan(p insight.Plan) error {
	counts := map[insight.Action]int{}
	for _, pass := range p.Passes {
		s.line(bold, "%s (%s): %s", pass.Object, pass.Controller, pass.Message)
		for _, c := range pass.Changes {
			counts[c.Action]++
			s.line(actions[c.Action].style, "  %s %s", actions[c.Action].mark, c)
		}
		s.line(plain, "")
	}
	switch {
	case len(p.Passes) == 0 && p.HasChanges():
		s.line(plain, "No changes for now.")
	case len(p.Passes) == 0:
		s.line(plain, "No changes.")
	default:
		s.line(plain, "%d to create, %d to change, %d to delete.",
			counts[insight.Create], counts[insight.Update], counts[insight.Delete])
	}
	for _, note := range p.LeftOut {
		s.line(yellow, "%s", note)
	}
	if p.At != nil {
		s.outlook(p.Outlook, *p.At)
		s.forcedUpdates(p.ForcedUpdates)
		s.expiries(p.Expiries)
	}
	return s.flush()
}

func (s *Screen) outlook(fates []insight.Fate, at time.Time) {
	s.heading("By " + at.Format(time.RFC3339) + ", if nobody touches them")
	if len(fates) == 0 {
		s.line(plain, "  No Project is stale or deleted.")
		return
	}
	table := [][]string{{"PROJECT", "WOULD BE", "STALE FROM", "DELETED ON"}}
	for _, f := range fates {
		state := "stale"
		if f.Gone {
			state = "deleted"
		}
		table = append(table, []string{f.Project, state, f.Stale.Format(time.RFC3339), f.Deleted.Format(time.RFC3339)})
	}
	s.indentedTable(table)
}

func (s *Screen) forcedUpdates(updates []insight.ForcedUpdate) {
	if len(updates) == 0 {
		return
	}
	table := [][]string{{"SHOOT", "ON", "FORCED UPDATE"}}
	for _, u := range updates {
		table = append(table, []string{path.Join(u.Namespace, u.Name), u.At.Format(time.RFC3339), u.Message})
	}
	s.line(plain, "")
	s.indentedTable(table)
}
