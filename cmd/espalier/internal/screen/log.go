package screen

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"unicode"
)

// CopyLog passes a log on as it arrives. It writes each control code but the tab and the newline as JSON would, so a
// line of an audit log keeps its meaning.
func CopyLog(to io.Writer, log io.Reader) error {
	in, out := bufio.NewReader(log), bufio.NewWriter(to)
	for {
		r, _, err := in.ReadRune()
		switch {
		case errors.Is(err, io.EOF):
			return out.Flush()
		case err != nil:
			return errors.Join(err, out.Flush())
		case r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)):
			_, _ = fmt.Fprintf(out, `\u%04x`, r) // Flush reports a failure.
		default:
			_, _ = out.WriteRune(r)
		}
		if in.Buffered() > 0 {
			continue
		}
		if err := out.Flush(); err != nil {
			return err
		}
	}
}
