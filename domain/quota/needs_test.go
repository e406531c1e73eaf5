package quota

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhatAShootNeeds(t *testing.T) {
	machines := map[string]MachineType{
		"plain":     {CPU: 2, GPU: 1, Memory: 4},
		"with-disk": {CPU: 4, Memory: 3, StorageClass: "premium", StorageSize: 10},
		"endless":   {CPU: Amount(math.Inf(1)), GPU: 1, Memory: 9},
	}
	for name, c := range map[string]struct {
		order Order
		want  Amounts
	}{
		"no workers": {Order{}, Amounts{loadBalancers: one}},
		"an ingress": {Order{Ingress: true}, Amounts{loadBalancers: 2 * one}},
		"two pools": {
			Order{Pools: []Pool{{Maximum: 2, MachineType: "plain"}, {Maximum: 1, MachineType: "with-disk"}}},
			Amounts{loadBalancers: one, cpu: 8, gpu: 2, memory: 11, premiumStorage: 10},
		},
		"a volume on a machine with a disk has the disk's class": {
			Order{Pools: []Pool{{Maximum: 1, MachineType: "with-disk", VolumeType: "slow", VolumeSize: 50}}},
			Amounts{loadBalancers: one, cpu: 4, memory: 3, premiumStorage: 50},
		},
		"types that have left the profile": {
			Order{Pools: []Pool{{Maximum: 2, MachineType: "gone", VolumeType: "gone", VolumeSize: 5}}},
			Amounts{loadBalancers: one, cpu: 4, memory: 6, standardStorage: 10},
		},
		"no nodes of an endless size": {Order{Pools: []Pool{{MachineType: "endless"}}}, Amounts{loadBalancers: one}},
	} {
		c.order.MachineTypes, c.order.VolumeClasses = machines, map[string]string{"slow": "standard"}
		assert.Equal(t, c.want, c.order.Needs(), name)
	}
}
