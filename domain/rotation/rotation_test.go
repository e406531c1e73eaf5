package rotation_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/rotation"
)

var noon = time.Date(2030, time.January, 1, 12, 0, 0, 0, time.UTC)

func phases(s rotation.Status) string {
	return fmt.Sprintf("%s,%s,%s", s.CAs.Phase, s.ServiceAccountKey.Phase, s.EncryptionKey.Phase)
}

func after(t *testing.T, s rotation.Status, op rotation.Operation) rotation.Status {
	s, err := s.After(op, noon)
	require.NoError(t, err)
	return s
}

func TestAllCredentialsTakeTwoOperationsAndTheEncryptionKeyOne(t *testing.T) {
	id := rotation.ID(noon.Unix())

	s := after(t, rotation.Status{}, rotation.StartAll)
	assert.Equal(t, "Preparing,Preparing,Preparing", phases(s))
	all := rotation.Change{Stage: rotation.Use, CAs: id, ServiceAccountKey: id, EncryptionKey: id}
	assert.Equal(t, all, s.Change(rotation.Use))
	assert.Equal(t, rotation.Change{Stage: rotation.Retire, EncryptionKey: id}, s.Change(rotation.Retire))

	s = s.Succeeded(noon)
	assert.Equal(t, "Prepared,Prepared,Completed", phases(s))
	assert.True(t, s.Change(rotation.Trust).IsEmpty())
	assert.Equal(t, s, s.Succeeded(noon.Add(time.Hour)), "no reconciliation completes it")

	s = after(t, s, rotation.CompleteAll)
	assert.Equal(t, rotation.Change{Stage: rotation.Retire, CAs: id, ServiceAccountKey: id}, s.Change(rotation.Retire))
	assert.True(t, s.Change(rotation.Trust).IsEmpty(), "a completion makes no key")
	assert.Equal(t, s.Change(rotation.Retire), s.Succeeded(noon).Retired())
	assert.Equal(t, "Completed,Completed,Completed", phases(s.Succeeded(noon)))
}

func TestAnOperationThatDoesNotFitThePhasesIsRefused(t *testing.T) {
	preparing := after(t, rotation.Status{}, rotation.StartCAs)
	for _, c := range []struct {
		from rotation.Status
		op   rotation.Operation
		want string
	}{
		{rotation.Status{}, rotation.CompleteCAs, "no rotation of the CAs has been started"},
		{preparing, rotation.CompleteCAs, "is Preparing, and can be completed only while it is Prepared"},
		{preparing, rotation.StartAll, "the last rotation of the CAs is Preparing"},
		{preparing.Succeeded(noon), rotation.CompleteAll, "no rotation of the ServiceAccount key has been started"},
	} {
		_, err := c.from.After(c.op, noon)
		assert.ErrorContains(t, err, c.want)
	}
}

func TestTheNextKeyHasAHigherIDThoughTheClockWasSetBack(t *testing.T) {
	first := after(t, rotation.Status{}, rotation.RotateEncryptionKey).Succeeded(noon)

	second, err := first.After(rotation.RotateEncryptionKey, noon.Add(-time.Hour))

	require.NoError(t, err)
	assert.Greater(t, second.EncryptionKey.ID(), first.EncryptionKey.ID())
}

func TestAKeyNeverGoesBackAStageOrSkipsOne(t *testing.T) {
	const refused = "refused"
	for _, c := range []struct {
		have  []rotation.ID
		stage rotation.Stage
		want  string
	}{
		{[]rotation.ID{1}, rotation.Trust, "1 5"},
		{[]rotation.ID{1}, rotation.Use, refused},
		{[]rotation.ID{1}, rotation.Retire, refused},
		{[]rotation.ID{1, 5}, rotation.Trust, "1 5"},
		{[]rotation.ID{1, 5}, rotation.Use, "5 1"},
		{[]rotation.ID{1, 5}, rotation.Retire, refused},
		{[]rotation.ID{5, 1}, rotation.Trust, "5 1"},
		{[]rotation.ID{5, 1, 0}, rotation.Retire, "5"},
		{[]rotation.ID{5}, rotation.Trust, "5"},
		{[]rotation.ID{9, 5}, rotation.Retire, "9 5"},
	} {
		var keys []rotation.Key[string]
		for _, id := range c.have {
			keys = append(keys, rotation.Key[string]{ID: id, Material: fmt.Sprint(id)})
		}
		keys, err := rotation.Advance(keys, 5, c.stage, func() (string, error) { return "5", nil })
		var got []string
		for _, key := range keys {
			got = append(got, key.Material)
		}
		if err != nil {
			got = []string{refused}
		}
		assert.Equal(t, c.want, strings.Join(got, " "), "%v at stage %d", c.have, c.stage)
	}
}

func TestAGardensRotationCanBeRepeatedAndRevokesOnlyAtItsEnd(t *testing.T) {
	_, err := rotation.ForGarden(7, false, true, noon)
	assert.ErrorContains(t, err, "start one first")

	start, err := rotation.ForGarden(7, false, false, noon)
	require.NoError(t, err)
	id := start.After.EncryptionKey
	assert.Equal(t, rotation.Change{Stage: rotation.Retire, EncryptionKey: rotation.ID(noon.Unix())}, start.After)
	assert.False(t, start.After.CAs.Ends(noon.Add(-time.Hour)))
	again, _ := rotation.ForGarden(id, true, false, noon.Add(time.Hour))
	assert.Equal(t, start, again)

	complete, _ := rotation.ForGarden(id, true, true, noon.Add(time.Hour))
	assert.Equal(t, start.Before, complete.Before)
	assert.Equal(t, id, complete.After.CAs)
	assert.True(t, complete.After.CAs.Ends(noon))
	assert.False(t, complete.After.CAs.Ends(noon.Add(time.Second)))
}
