package blueprint_test

import (
	"bytes"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/blueprint"
	"github.com/espalier-project/espalier/domain/shoot"
)

const day = 24 * time.Hour

var (
	born  = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
	plane = blueprint.Plane{
		Name: "test", KubernetesVersion: controlplane.KubernetesVersion,
		Ports: map[shoot.Component]int{shoot.Etcd: 1, shoot.APIServer: 2, shoot.ControllerManager: 3},
	}
)

func newFiles(t *testing.T) (roots, all blueprint.Files) {
	roots, err := plane.NewRoots(born)
	require.NoError(t, err)
	all, err = plane.Complete(roots, born)
	require.NoError(t, err)
	return roots, all
}

func TestLeavesAreReissuedOnlyNearTheirEnd(t *testing.T) {
	roots, first := newFiles(t)

	same, err := plane.Complete(first, born.Add(290*day))
	require.NoError(t, err)
	assert.Equal(t, first, same)

	for _, age := range []time.Duration{300 * day, 1000 * day} {
		renewed, err := plane.Complete(first, born.Add(age))
		require.NoError(t, err)
		for name := range first {
			_, isRoot := roots[name]
			isLeaf := !isRoot && (strings.HasSuffix(name, ".crt") || strings.HasSuffix(name, ".key") || name == blueprint.AdminKubeconfig)
			assert.Equal(t, isLeaf, string(first[name]) != string(renewed[name]), name)
		}
	}
}

func TestALostRootIsAnErrorAndNeverReplaced(t *testing.T) {
	roots, all := newFiles(t)
	for name := range roots {
		damaged := maps.Clone(all)
		delete(damaged, name)

		_, err := plane.Complete(damaged, born)

		assert.ErrorContains(t, err, name)
	}
}

func TestARootThatIsCutShortAnywhereIsNamed(t *testing.T) {
	_, all := newFiles(t)
	for _, name := range blueprint.Roots() {
		whole := bytes.TrimSpace(all[name])
		for length := range len(whole) {
			damaged := maps.Clone(all)
			damaged[name] = whole[:length]

			require.ErrorContains(t, damaged.CheckRoots(), name+" is damaged", "at %d bytes", length)
		}
	}
}

func TestEveryFileThatAFlagNamesExists(t *testing.T) {
	_, all := newFiles(t)
	var named int
	for _, component := range shoot.Components() {
		for _, flag := range plane.Flags(component) {
			if _, name, isFile := strings.Cut(flag, "="+blueprint.FilesDir+"/"); isFile {
				assert.Contains(t, all, name, flag)
				named++
			}
		}
	}
	assert.Greater(t, named, 20)
}
