package screen

import (
	"path"
	"strconv"

	"github.com/espalier-project/espalier/cmd/espalier/internal/insight"
	"github.com/espalier-project/espalier/domain/rollout"
)

// Rollouts prints one line for each.
func (s *Screen) Rollouts(all []insight.Rollout) error {
	if len(all) == 0 {
		s.line(plain, "There are no rollouts.")
		return s.flush()
	}
	table := [][]string{{"ROLLOUT", "SELECTOR", "VERSION", "PHASE", "MESSAGE"}}
	for _, r := range all {
		table = append(table, []string{path.Join(r.Namespace, r.Name), r.Selector, r.Version, string(r.Phase), r.Message})
	}
	return s.Table(table)
}

// Rollout prints how one stands, and a line for each of its Shoots.
func (s *Screen) Rollout(r insight.Rollout) error {
	switch r.Phase {
	case "":
		s.line(plain, "%s", r.Message)
	case rollout.Halted:
		s.line(red, "%s is %s. %s", r.Object, r.Phase, r.Message)
	default:
		s.line(bold, "%s is %s. %s", r.Object, r.Phase, r.Message)
	}
	if len(r.Shoots) == 0 {
		return s.flush()
	}
	s.line(plain, "")
	table := [][]string{{"WAVE", "SHOOT", "STATE", "VERSION", "DETAIL"}}
	for _, m := range r.Shoots {
		wave, version := "-", m.Version
		if m.Wave > 0 {
			wave = strconv.Itoa(m.Wave)
		}
		if m.To != "" {
			version += " -> " + m.To
		}
		table = append(table, []string{wave, path.Join(m.Namespace, m.Name), string(m.State), version, m.Detail})
	}
	return s.Table(table)
}
