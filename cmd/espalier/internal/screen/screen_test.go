package screen

import (
	"errors"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/espalier-project/espalier/cmd/espalier/internal/insight"
)

const hostile = "a\x1b[2Jb\nc\u202ed\u009b1m\x7f\t é\n"

func TestOneLineHasOnlyVisibleCharacters(t *testing.T) {
	assert.Equal(t, "a [2Jb; c d 1m   é", OneLine(hostile))
	assert.Equal(t, "a; b", OneLine("a\n\nb\n"))
}

func TestPathsAreQuotedForTheShell(t *testing.T) {
	assert.Equal(t, "/home/a/.espalier", ShellWord("/home/a/.espalier"))
	assert.Equal(t, `'/it'\''s $HOME/a'`, ShellWord("/it's $HOME/a"))
}

func TestNoReportLetsAControlCodeThrough(t *testing.T) {
	o, now := insight.Object{Kind: hostile, Namespace: hostile, Name: hostile}, time.Now()
	status := insight.Status{
		Rows:   []insight.Row{{Object: o, Level: insight.Trouble, State: hostile, Progress: new(250), Detail: hostile}},
		Hidden: []string{hostile},
	}
	leaf := insight.Explanation{
		Object:   o,
		Reason:   hostile,
		Message:  hostile,
		Facts:    []insight.Fact{{Name: hostile, Value: hostile}},
		Next:     []insight.Step{{What: hostile}},
		Remedies: []insight.Remedy{{Why: hostile, Commands: [][]string{{hostile}}}},
	}
	root := leaf
	root.Blockers = []*insight.Explanation{&leaf}
	plan := insight.Plan{
		Passes:  []insight.Pass{{Object: o, Message: hostile, Changes: []insight.Change{{Object: o, Detail: hostile}}}},
		At:      &now,
		Outlook: []insight.Fate{{Project: hostile}},
	}

	var out, data strings.Builder
	require.NoError(t, errors.Join(
		New(&out).Status(status),
		New(&out).Explanation(&root, now),
		New(&out).Plan(plan),
		Data(&out, JSON, root),
		Data(&data, YAML, root),
	))
	isControl := func(r rune) bool { return !unicode.IsGraphic(r) && r != '\n' }
	assert.Equal(t, -1, strings.IndexFunc(out.String()+data.String(), isControl))
	var read insight.Explanation
	require.NoError(t, yaml.Unmarshal([]byte(data.String()), &read))
	assert.Equal(t, "a\x1b[2Jb\nc d 1m \t é\n", read.Message)
}

func TestATerminalGetsColourAndWhatFitsOnIt(t *testing.T) {
	var out strings.Builder
	status := insight.Status{Rows: []insight.Row{
		{
			Object:   insight.Object{Kind: "Shoot", Namespace: "a", Name: "b"},
			Level:    insight.Busy,
			State:    "Create",
			Progress: new(47),
			Detail:   "Waiting for etcd",
		},
		{Level: insight.Fine},
	}}
	require.NoError(t, (&Screen{out: &out, width: 50, height: 8, styled: true}).Redraw(status, nil))
	assert.Equal(t, "\x1b[H\x1b[2J\n\x1b[1m  KIND   NAME  STATE                    DETAIL\x1b[0m\n"+
		"\x1b[33m> Shoot  a/b   Create [####------] 47%  Waiting f…\x1b[0m\n\n"+
		"0 in trouble, 1 busy, 1 fine.\n", out.String())
}

func TestABackupFromWhichNothingCanBeRestoredIsListed(t *testing.T) {
	var out strings.Builder

	require.NoError(t, New(&out).Backups(insight.Backups{Items: []insight.Backup{{Namespace: "dev", Name: "demo"}}}))

	assert.Regexp(t, `dev/demo .* nothing that can be restored`, out.String())
}
