// Package childlog keeps the output of child processes.
package childlog

import (
	"bytes"
	"io"
	"io/fs"
	"regexp"
	"strings"
	"sync"

	"github.com/DeRuina/timberjack"
)

// Rotated returns a log file that keeps two older ones.
func Rotated(path string, mode fs.FileMode) io.WriteCloser {
	return &timberjack.Logger{Filename: path, MaxSize: 10, MaxBackups: 2, FileMode: mode}
}

// RotatedAudit returns a log file that keeps 500 MB in all, because a garden's audit log is read days later.
func RotatedAudit(path string, mode fs.FileMode) io.WriteCloser {
	return &timberjack.Logger{Filename: path, MaxSize: 50, MaxBackups: 9, FileMode: mode}
}

// WholeLines passes output on line by line, so that neither a rotation nor another writer can split a line.
type WholeLines struct {
	To      io.Writer
	partial []byte
}

func (w *WholeLines) Write(p []byte) (int, error) {
	w.partial = append(w.partial, p...)
	if last := bytes.LastIndexByte(p, '\n'); last >= 0 {
		end := len(w.partial) - len(p) + last + 1
		_, _ = w.To.Write(w.partial[:end]) // A full disk must not break the child's pipe.
		w.partial = bytes.Clone(w.partial[end:])
	}
	return len(p), nil
}

// LastLine passes output on and remembers its end, where a dying program says why.
type LastLine struct {
	To io.Writer

	mu   sync.Mutex
	tail []byte
	// panicked is set once the tail ends with a panic's message. What follows is stacks.
	panicked bool
}

func (l *LastLine) Write(p []byte) (int, error) {
	const kept = 16 << 10
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.panicked {
		l.tail = append(l.tail[max(0, len(l.tail)-kept):], p...)
		if at := panicLine.FindIndex(l.tail); at != nil {
			l.tail, l.panicked = l.tail[:at[1]], true
		}
	}
	// A full disk must not break the child's pipe.
	_, _ = l.To.Write(p)
	return len(p), nil
}

var panicLine = regexp.MustCompile(`\n(panic|fatal error): .*\n`)

// loggedError finds the error in a line of etcd's JSON or of Kubernetes' klog.
var loggedError = regexp.MustCompile(`(?:"error":|\berr=)"((?:[^"\\]|\\.)*)"`)

// String returns the last line. It leaves out the line's timestamp and stack, so that each crash reads the same.
func (l *LastLine) String() string {
	const shown = 400
	l.mu.Lock()
	defer l.mu.Unlock()
	lines := bytes.Split(bytes.TrimSpace(l.tail), []byte("\n"))
	line := lines[len(lines)-1]
	// etcd logs the error, and then panics without it.
	before := lines[max(0, len(lines)-2)]
	if l.panicked && loggedError.Match(before) {
		line = before
	}
	if match := loggedError.FindSubmatch(line); match != nil {
		line = bytes.ReplaceAll(match[1], []byte(`\"`), []byte(`"`))
	}
	return strings.ToValidUTF8(string(line[:min(len(line), shown)]), "")
}
