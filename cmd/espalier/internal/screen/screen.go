// Package screen prints reports for people and for programs. It removes control codes from all text,
// because that comes from objects which users can write.
package screen

import (
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"unicode"

	"golang.org/x/term"
)

// Screen is where a report goes.
type Screen struct {
	out io.Writer
	// width and height are zero unless it is a terminal.
	width, height int
	styled        bool
	lines         []string
}

// New gives plain output unless out is a terminal, and NO_COLOR is not set.
func New(out io.Writer) *Screen {
	s := &Screen{out: out}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		s.width, s.height, _ = term.GetSize(int(file.Fd())) // Without a size, nothing is cut.
		s.styled = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	}
	return s
}

type style string

const (
	plain  style = ""
	bold   style = "1"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

// line is the only way for text to reach the screen.
func (s *Screen) line(in style, format string, args ...any) {
	text := strings.TrimRight(OneLine(fmt.Sprintf(format, args...)), " ")
	if s.styled && in != plain {
		text = "\x1b[" + string(in) + "m" + text + "\x1b[0m"
	}
	s.lines = append(s.lines, text)
}

func (s *Screen) heading(text string) {
	s.line(plain, "")
	s.line(bold, "%s", text)
}

func (s *Screen) flush() error {
	_, err := io.WriteString(s.out, strings.Join(s.lines, "\n")+"\n")
	s.lines = nil
	return err
}

// columns aligns rows of cells.
func columns(rows [][]string) []string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, cells := range rows {
		for i := range cells {
			cells[i] = OneLine(cells[i])
		}
		_, _ = fmt.Fprintln(w, strings.Join(cells, "\t")) // A Builder takes every write.
	}
	_ = w.Flush()
	return strings.Split(text.String(), "\n")[:len(rows)]
}

func (s *Screen) hidden(what []string) {
	if len(what) > 0 {
		s.heading("Hidden from you")
	}
	for _, item := range what {
		s.line(plain, "  %s", item)
	}
}

// OneLine joins lines with "; ", and replaces every other control or invisible character with a space.
func OneLine(text string) string {
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, strings.Join(lines, "; "))
}

// ShellWord quotes text for a command that the user is to paste.
func ShellWord(text string) string {
	harmless := func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("/._-=,", r)
	}
	if text != "" && strings.TrimFunc(text, harmless) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func (s *Screen) indentedTable(table [][]string) {
	for _, text := range columns(table) {
		s.line(plain, "  %s", text)
	}
}

// Table prints rows of cells, of which the first has the headings.
func (s *Screen) Table(rows [][]string) error {
	for _, row := range columns(rows) {
		s.line(plain, "%s", row)
	}
	return s.flush()
}
