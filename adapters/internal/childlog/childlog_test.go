package childlog

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheLastLineOfACrashIsItsCauseAndNotItsStack(t *testing.T) {
	stack := "\ngoroutine 1 [running]:\n" + strings.Repeat("main.main()\n\tmain.go:36 +0x77\n", 5000)
	const etcdError = `{"level":"panic","error":"no space left on device","stacktrace":"..."}`
	for output, want := range map[string]string{
		"starting\nError: bad flag\n":                         "Error: bad flag",
		"starting\npanic: nil map\n" + stack:                  "panic: nil map",
		etcdError + "\npanic: failed to create WAL\n" + stack: "no space left on device",
	} {
		last := &LastLine{To: io.Discard}
		for chunk := range slices.Chunk([]byte(output), 10) {
			_, err := last.Write(chunk)
			require.NoError(t, err)
		}
		assert.Equal(t, want, last.String())
	}
}

func TestOnlyWholeLinesArePassedOn(t *testing.T) {
	var passed bytes.Buffer
	lines := &WholeLines{To: &passed}
	for _, step := range [][2]string{{"a", ""}, {"b\nc\nd", "ab\nc\n"}, {"\n", "ab\nc\nd\n"}} {
		_, _ = io.WriteString(lines, step[0])
		assert.Equal(t, step[1], passed.String())
	}
}
