package gardentest_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/espalier-project/espalier/test/gardentest"
	"github.com/espalier-project/espalier/test/internal/suite"
)

func ExampleStart() {
	_ = func(t *testing.T) { // A test of yours.
		garden := gardentest.Start(t, gardentest.Simulate("all"))
		shoot := garden.Shoot(t)
		if err := shoot.Client.Create(t.Context(), &corev1.Namespace{
			ObjectMeta: metav1.ObjectMeta{Name: "hello"},
		}); err != nil {
			t.Fatal(err)
		}
	}
}

func ExampleLaunch() {
	garden, err := gardentest.Launch(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("kubectl --kubeconfig", garden.Kubeconfig, "get seeds")
	if err := garden.Stop(); err != nil {
		log.Fatal(err)
	}
}

func TestAGardenSaysWhatHasNotBecomeReady(t *testing.T) {
	suite.Need(t, suite.Long)
	const manifest = `
{apiVersion: v1, kind: Namespace, metadata: {name: garden-taken}}
---
{apiVersion: core.gardener.cloud/v1beta1, kind: Project, metadata: {name: taken}, spec: {namespace: garden-taken}}`
	file := filepath.Join(t.TempDir(), "taken.yaml")
	require.NoError(t, os.WriteFile(file, []byte(manifest), 0o600))

	unready := gardentest.Start(t, gardentest.Apply(file)).Unready

	require.Len(t, unready, 1)
	assert.Contains(t, unready[0], "Project taken: Failed")
}

func TestAnyGardenGivesAShootWithNodes(t *testing.T) {
	suite.Need(t, suite.Long)
	shoot := gardentest.Start(t).ShootWithNodes(t, 3)

	nodes := &corev1.NodeList{}
	require.NoError(t, shoot.Client.List(t.Context(), nodes))
	require.Len(t, nodes.Items, 3)
	for _, n := range nodes.Items {
		isReady := func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady && c.Status == "True" }
		assert.True(t, slices.ContainsFunc(n.Status.Conditions, isReady), n.Name)
		assert.Equal(t, "16Gi", n.Status.Capacity.Memory().String())
	}
}

// doomed, in the environment, has the test fail in the way that it names.
const doomed = "GARDENTEST_DOOMED"

func failIn(t *testing.T, way string) {
	switch way {
	case "killed":
		gardentest.Start(t)
		t.Log("started")
		require.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGKILL))
	case "refused":
		gardentest.Start(t, gardentest.Apply("absent.yaml"))
	default:
		gardentest.Start(t, gardentest.Simulate("all")).Shoot(t, func(s *gardenv1beta1.Shoot) {
			s.Annotations = map[string]string{"espalier.dev/simulate": "error:ERR_INFRA_QUOTA_EXCEEDED"}
			s.Spec.Extensions = []gardenv1beta1.Extension{{Type: "any"}}
		})
	}
}

func TestNothingIsLeftOfATestThatFailsOrIsKilled(t *testing.T) {
	if way := os.Getenv(doomed); way != "" {
		failIn(t, way)
		return
	}
	suite.Need(t, suite.Long)
	for way, want := range map[string]string{
		"killed":  "started",
		"refused": "cannot read the manifest",
		"failed":  `(?s)it has failed.*: Failed.*ERR_INFRA_QUOTA_EXCEEDED.*status:.*Seed +local.*log:.*Serving a Seed`,
	} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			temporary := t.TempDir()
			command := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^TestNothingIsLeft")
			command.Env = append(os.Environ(), doomed+"="+way, "TMPDIR="+temporary)
			out, err := command.CombinedOutput()
			require.Error(t, err)
			assert.Regexp(t, want, string(out))
			// `up` removes its directory last, once its children have ended.
			isEmpty := func() bool {
				left, err := os.ReadDir(temporary)
				return err == nil && len(left) == 0
			}
			assert.Eventually(t, isEmpty, 2*time.Minute, 100*time.Millisecond)
		})
	}
}
