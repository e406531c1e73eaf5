package screen

import (
	"fmt"
	"path"
	"strings"

	"github.com/espalier-project/espalier/cmd/espalier/internal/insight"
)

var levels = map[insight.Level]struct {
	mark string
	style
}{insight.Trouble: {"!", red}, insight.Busy: {">", yellow}, insight.Fine: {" ", plain}}

// Status prints one line for each object.
func (s *Screen) Status(status insight.Status) error {
	s.status(status, len(status.Rows))
	return s.flush()
}

// Redraw prints the status in place of the last, as far as the terminal has room. Plain output gets it below.
func (s *Screen) Redraw(status insight.Status, failure error) error {
	rows := len(status.Rows)
	if s.styled {
		s.lines = []string{"\x1b[H\x1b[2J"}
		if s.height > 0 {
			rows = min(rows, max(1, s.height-7-len(status.Hidden)))
		}
	}
	if failure != nil {
		s.line(red, "The garden cannot be read, and is tried again: %v", failure)
	} else {
		s.status(status, rows)
	}
	if !s.styled {
		s.line(plain, "")
	}
	return s.flush()
}

func (s *Screen) status(status insight.Status, shown int) {
	table := [][]string{{"  KIND", "NAME", "STATE", "DETAIL"}}
	counts := map[insight.Level]int{}
	for _, r := range status.Rows {
		counts[r.Level]++
		kind := levels[r.Level].mark + " " + string(r.Kind)
		table = append(table, []string{kind, path.Join(r.Namespace, r.Name), stateOf(r), r.Detail})
	}
	for i, text := range columns(table[:shown+1]) {
		letters := []rune(strings.TrimRight(text, " "))
		if s.width > 0 && len(letters) > s.width {
			text = string(letters[:s.width-1]) + "…"
		}
		if i == 0 {
			s.line(bold, "%s", text)
		} else {
			s.line(levels[status.Rows[i-1].Level].style, "%s", text)
		}
	}
	s.line(plain, "")
	s.line(plain, "%d in trouble, %d busy, %d fine.",
		counts[insight.Trouble], counts[insight.Busy], counts[insight.Fine])
	if counts[insight.Trouble] > 0 {
		s.line(plain, "For the reasons: %s", explainCommand(status.Rows[0].Object))
	}
	s.hidden(status.Hidden)
}

// stateOf adds a progress bar to the state of a running operation.
func stateOf(r insight.Row) string {
	if r.Progress == nil {
		return r.State
	}
	done := min(max(*r.Progress/10, 0), 10)
	return fmt.Sprintf("%s [%s%s] %d%%", r.State, strings.Repeat("#", done), strings.Repeat("-", 10-done), *r.Progress)
}

func explainCommand(o insight.Object) string {
	command := fmt.Sprintf("espalier explain %s/%s", strings.ToLower(string(o.Kind)), o.Name)
	if o.Namespace != "" {
		command += " -n " + o.Namespace
	}
	return command
}
