package k8s_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/adapters/k8s"
)

func TestAProgramMayLeaveOutAClusterThatItDoesNotUse(t *testing.T) {
	assert.NotNil(t, k8s.NewSite(nil, nil, nil, 0).Attempts)
	assert.NotNil(t, k8s.NewProjects(nil))
}
