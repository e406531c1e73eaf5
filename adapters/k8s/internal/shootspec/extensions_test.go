package shootspec

import (
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/seed"
)

func TestAPrimaryDNSProviderNeedNotNameCredentials(t *testing.T) {
	s := &gardenv1beta1.Shoot{}
	s.Spec.DNS = &gardenv1beta1.DNS{Providers: []gardenv1beta1.DNSProvider{{Type: new("cloud")}}}

	assert.Equal(t, seed.Domain{Provider: "cloud"}, Domain(s))
}
