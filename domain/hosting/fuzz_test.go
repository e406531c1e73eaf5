package hosting

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func FuzzOptions(f *testing.F) {
	f.Add("true,protected,unprotected,blockCIDRs=10.0.0.0/8;::/0,shootDefaults.pods=100.96.0.0/11," +
		"minimumVolumeSize=20Gi,backup.secretRef.name=x")
	f.Fuzz(func(t *testing.T, annotation string) {
		o, err := ParseOptions(annotation)
		if err != nil {
			return
		}
		assert.Subset(t, optionTaints, o.Taints)
		assert.NotContains(t, strings.Join(o.Ignored, ""), "=", "a value may be a secret, and goes into an event")
		for _, network := range slices.Concat(o.BlockedRanges, strings.Fields(o.ShootPods), strings.Fields(o.ShootServices)) {
			_, err := netip.ParsePrefix(network)
			assert.NoError(t, err)
		}
	})
}
