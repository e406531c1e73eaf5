package testlog

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// The lines that begin with a plus are those to keep.
const output = `
 === RUN   TestPasses
     a_test.go:1: A step.
 --- PASS: TestPasses (0.00s)
+=== RUN   TestFails
+=== PAUSE TestFails
 === RUN   TestSkips
     a_test.go:2: needs more
 --- SKIP: TestSkips (0.00s)
+=== CONT  TestFails
 === RUN   TestFails/not_here
+=== RUN   TestFails/here
+    a_test.go:3: another binary has failed:
+        --- PASS: TestFails (0.00s)
+--- FAIL: TestFails (0.00s)
     --- PASS: TestFails/not_here (0.00s)
+    --- FAIL: TestFails/here (0.00s)
+=== RUN   TestHangs
+    a_test.go:4: A step.
 === RUN   TestPassesLast
 --- PASS: TestPassesLast (0.00s)
+panic: test timed out
`

func TestOnlyWhatFailedOrNeverEndedIsKept(t *testing.T) {
	var all, want strings.Builder
	for line := range strings.Lines(strings.TrimPrefix(output, "\n")) {
		all.WriteString(line[1:])
		if line[0] == '+' {
			want.WriteString(line[1:])
		}
	}
	assert.Equal(t, want.String(), Failures(all.String()))
}
