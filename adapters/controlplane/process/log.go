package process

import (
	"bytes"
	"io"
	"regexp"
	"strings"
	"sync"

	"github.com/DeRuina/timberjack"
)

func rotatedLog(path string) io.WriteCloser {
	return &timberjack.Logger{Filename: path, MaxSize: 10, MaxBackups: 2, FileMode: privateFile}
}

// lastLine passes output on and remembers its end, where a dying program says why.
type lastLine struct {
	to io.Writer

	mu   sync.Mutex
	tail []byte
}

func (l *lastLine) Write(p []byte) (int, error) {
	const kept = 4096
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tail = append(l.tail, p...)
	l.tail = l.tail[max(0, len(l.tail)-kept):]
	// A full disk must not break the child's pipe.
	_, _ = l.to.Write(p)
	return len(p), nil
}

// loggedError finds the error in a line of etcd's JSON or of Kubernetes' klog.
var loggedError = regexp.MustCompile(`(?:"error":|\berr=)"((?:[^"\\]|\\.)*)"`)

// String leaves out the line's timestamp and stack, so that a repeated crash reads the same.
func (l *lastLine) String() string {
	const shown = 400
	l.mu.Lock()
	defer l.mu.Unlock()
	text := bytes.TrimSpace(l.tail)
	line := text[bytes.LastIndexByte(text, '\n')+1:]
	if match := loggedError.FindSubmatch(line); match != nil {
		line = bytes.ReplaceAll(match[1], []byte(`\"`), []byte(`"`))
	}
	return strings.ToValidUTF8(string(line[:min(len(line), shown)]), "")
}
