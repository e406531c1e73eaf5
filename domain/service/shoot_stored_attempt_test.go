package service_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/shoot"
)

// releasedAttempt is an attempt.json as the first release stores it while a new Shoot waits for
// kube-apiserver. Never edit it: gardens hold such records.
const releasedAttempt = `{
	"generation": 1,
	"started": "2026-01-01T12:00:00Z",
	"number": 2,
	"done": [
		"Describing the cluster to extensions",
		"Waiting for the extensions to be installed",
		"Creating the namespace on the Seed",
		"Copying credentials and resources to the Seed",
		"Preparing the control plane",
		"Publishing the certificate authorities",
		"Reconciling the Infrastructure",
		"Reconciling the DNSRecords",
		"Reconciling the Extensions before kube-apiserver",
		"Deploying the control plane",
		"Waiting for etcd"
	],
	"advanced": "2026-01-01T12:00:03Z"
}`

func TestAnAttemptThatTheFirstReleaseStoredGoesOnWhereItWas(t *testing.T) {
	s := newShootStory(t)
	s.site.HoldBack(shoot.Etcd, "etcd is slow")
	s.site.HoldBack(shoot.APIServer, "kube-apiserver is slow")
	s.PutShoot(newShoot(demo))
	require.Equal(t, "Create Processing", s.settle())
	require.Contains(t, s.status().Operation.Description, "etcd is slow")

	var released shoot.Attempt
	require.NoError(t, json.Unmarshal([]byte(releasedAttempt), &released))
	released.Generation = s.Shoot(demo).Generation
	released.Started, released.Advanced = s.Now(), s.Now()
	site, _ := s.Site("local")
	require.NoError(t, site.Attempts.Save(t.Context(), s.Shoot(demo).Meta, released))

	require.Equal(t, "Create Processing", s.settle())
	assert.Contains(t, s.status().Operation.Description, "kube-apiserver is slow", "the wait for etcd is not repeated")
	stored, err := site.Attempts.Attempt(t.Context(), s.Shoot(demo).Meta)
	require.NoError(t, err)
	assert.Subset(t, stored.Done, released.Done)
	assert.Equal(t, 2, stored.Number)

	s.site.HoldBack(shoot.Etcd, "")
	s.site.HoldBack(shoot.APIServer, "")
	assert.Equal(t, "Create Succeeded", s.settle())
}
