package insight

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

func TestOnlyTheOperationOnTheLatestGenerationEndsAWait(t *testing.T) {
	edited := func(s *shoot.Shoot) { s.Generation++ }
	failed := func(s *shoot.Shoot) { s.Status.Operation.State = shoot.Failed }
	retrying := func(s *shoot.Shoot) { s.Status.Operation.State = shoot.Error }
	asleep := func(s *shoot.Shoot) { s.Status.Hibernated = true }
	deleted := func(s *shoot.Shoot) { s.Terminating = true }
	replaced := func(s *shoot.Shoot) { s.UID = "another" }
	type edits = []func(*shoot.Shoot)
	for name, c := range map[string]struct {
		edits edits
		// want has the outcome for ready, hibernated and deleted.
		want [3]string
	}{
		"succeeded":              {nil, [3]string{"reached", "waits", "waits"}},
		"edited":                 {edits{edited}, [3]string{"waits", "waits", "waits"}},
		"retrying":               {edits{retrying}, [3]string{"waits", "waits", "waits"}},
		"failed":                 {edits{failed}, [3]string{"failed", "failed", "waits"}},
		"failed, and retried":    {edits{failed, edited}, [3]string{"waits", "waits", "waits"}},
		"hibernated":             {edits{asleep}, [3]string{"waits", "reached", "waits"}},
		"told to wake up":        {edits{asleep, edited}, [3]string{"waits", "waits", "waits"}},
		"failed, and deleted":    {edits{failed, deleted, edited}, [3]string{"hopeless", "hopeless", "waits"}},
		"its deletion failed":    {edits{failed, deleted}, [3]string{"hopeless", "hopeless", "failed"}},
		"held by a finalizer":    {edits{deleted}, [3]string{"hopeless", "hopeless", "waits"}},
		"replaced by a namesake": {edits{replaced}, [3]string{"hopeless", "hopeless", "reached"}},
	} {
		s := shoot.Shoot{Meta: object.Meta{Key: demoShoot.Key, UID: "uid"}}
		s.Status.Operation = shoot.Operation{State: shoot.Succeeded, Description: "Done."}
		for _, edit := range c.edits {
			edit(&s)
		}
		for i, goal := range []Goal{Ready, Hibernated, Deleted} {
			assert.Equal(t, c.want[i], outcome(goal.ProgressOf(s, "uid")), "%s, for %s", name, goal)
		}
	}
}

func outcome(p Progress) string {
	switch {
	case p.Failed:
		return "failed"
	case p.Hopeless:
		return "hopeless"
	case p.Lacks != "":
		return "waits"
	}
	return "reached"
}
