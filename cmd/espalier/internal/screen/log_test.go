package screen

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALogLosesItsControlCodesAndKeepsItsLines(t *testing.T) {
	var shown strings.Builder

	require.NoError(t, CopyLog(&shown, strings.NewReader("a\tzoë\x1b[2J\r\n\u009b\u202elast")))

	assert.Equal(t, "a\tzoë"+`\u001b[2J\u000d`+"\n"+`\u009b\u202elast`, shown.String())
}
