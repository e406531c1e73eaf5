// Package auditlog keeps Secrets' values and bulk out of an audit log, where no audit policy can.
package auditlog

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"regexp"

	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
)

// A line that is longer than this has its strings shortened, so that few requests cannot fill the rotated files.
const longLine = 32 << 10

// jsonString matches a string in JSON. Its group has the first 200 characters.
var jsonString = regexp.MustCompile(`"((?:\\u....|\\.|[^"\\]){0,200})(?:\\.|[^"\\])*"`)

// Redacted returns a log that takes whole lines, each with one event.
func Redacted(log io.WriteCloser) io.WriteCloser { return redacted{log} }

type redacted struct{ io.WriteCloser }

func (r redacted) Write(lines []byte) (int, error) {
	var kept []byte
	for line := range bytes.Lines(lines) {
		line = redact(line)
		if len(line) > longLine {
			line = jsonString.ReplaceAll(line, []byte(`"$1"`))
		}
		kept = append(kept, line...)
	}
	_, err := r.WriteCloser.Write(kept)
	return len(lines), err
}

// redact drops the objects from the event of a refused request or a dry run. Such a request stores nothing, so no
// Project's limit bounds what it adds to the log.
func redact(line []byte) []byte {
	var event auditv1.Event
	if json.Unmarshal(line, &event) != nil || event.ResponseStatus == nil {
		return line
	}
	status := event.ResponseStatus
	uri, err := url.ParseRequestURI(event.RequestURI)
	isDryRun := err == nil && uri.Query().Get("dryRun") == "All"
	if status.Code < http.StatusBadRequest && !isDryRun {
		return line
	}
	event.RequestObject, event.ResponseObject = nil, nil
	if status.Code != http.StatusForbidden { // The error for a bad patch quotes the whole object, also a Secret.
		status.Message, status.Details = "", nil
	}
	text, _ := json.Marshal(event) // It has just been decoded.
	return append(text, '\n')
}
