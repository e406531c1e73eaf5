package main

import (
	"path/filepath"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func parseNodeFlags(args ...string) (nodeFlags, error) {
	var f nodeFlags
	cmd := &cobra.Command{}
	f.addTo(cmd)
	err := cmd.ParseFlags(args)
	return f, err
}

func TestARegistryIsNamedByItsAddressOrStandsInForAnother(t *testing.T) {
	f, err := parseNodeFlags("--node-registry=localhost:5000", "--node-registry=docker.io=192.0.2.1:5001")

	require.NoError(t, err)
	assert.Equal(t, map[string]string{"localhost:5000": "127.0.0.1:5000", "docker.io": "192.0.2.1:5001"}, f.registries)
}

func TestAnEmptyFolderNameMeansNoImages(t *testing.T) {
	f, err := parseNodeFlags("--node-images=.", "--node-images=")

	require.NoError(t, err)
	assert.Empty(t, f.images)
}

func TestBadNodeFlagsAreRefusedWithTheirCause(t *testing.T) {
	for cause, args := range map[string][]string{
		"without a scheme":           {"--node-registry=http://localhost:5000"},
		"or a path":                  {"--node-registry=localhost:5000/team"},
		"give a host and a port":     {"--node-registry=localhost"},
		"localhost or an IP address": {"--node-registry=registry.test:5000"},
		"from 1 to 65535":            {"--node-registry=localhost:0"},
		"cannot begin an image's":    {"--node-registry=../up=localhost:5000"},
		"a.test is given twice":      {"--node-registry=a.test=localhost:1", "--node-registry=a.test=localhost:2"},
		"no such file or directory":  {"--node-images", filepath.Join(t.TempDir(), "absent")},
		"invalid syntax":             {"--max-machines=-1"},
	} {
		_, err := parseNodeFlags(args...)

		assert.ErrorContains(t, err, cause, args)
	}
}
