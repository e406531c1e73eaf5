package process

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheOtherComponentsStopAlsoIfEtcdHasCrashedOnTheDamage(t *testing.T) {
	withoutData := newStore(t.TempDir(), record{})
	assert.NoError(t, withoutData.checkRunningEtcd(), "a new control plane has no data to lose")

	withoutData.record.ServedAs = "1.34.0"
	assert.ErrorContains(t, withoutData.checkRunningEtcd(), "etcd is missing")
}
