package auditlog_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/adapters/internal/auditlog"
)

type buffer struct{ bytes.Buffer }

func (*buffer) Close() error { return nil }

func written(t *testing.T, uri string, code int, content string) string {
	const format = `{"requestURI":%q,"user":{"username":"ada"},"responseStatus":{"code":%d,"message":"why"},` +
		`"requestObject":{"a":%q,"z":"last"}}` + "\n"
	var log buffer
	_, err := fmt.Fprintf(auditlog.Redacted(&log), format, uri, code, content)
	require.NoError(t, err)
	require.True(t, json.Valid(log.Bytes()), log.String())
	assert.Contains(t, log.String(), `"ada"`)
	return log.String()
}

func TestOnlyWhatWasStoredIsRecorded(t *testing.T) {
	assert.Contains(t, written(t, "/api", 201, "content"), "content")
	assert.NotContains(t, written(t, "/api?dryRun=All", 201, "content"), "content")
	assert.NotRegexp(t, "content|why", written(t, "/api", 422, "content"))
	assert.Contains(t, written(t, "/api", 403, "content"), "why")
}

func TestALongEventKeepsEveryField(t *testing.T) {
	for _, padding := range []string{"x", `"`, `\`, "ü"} {
		line := written(t, "/api", 201, "x"+strings.Repeat(padding, 100_000))

		assert.Less(t, len(line), 1000)
		assert.Contains(t, line, `"z":"last"`)
	}
}
