package service_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports/fake"
)

const (
	namespace = "garden-dev"
	day       = 24 * time.Hour
)

var (
	errBroken = errors.New("the API is broken")

	dev   = object.Key{Name: "dev"}
	demo  = inDev("demo")
	owner = user("owner")
)

func inDev(name string) object.Key { return object.Key{Namespace: namespace, Name: name} }

func meta(key object.Key) object.Meta { return object.Meta{Key: key} }

func ref(kind object.Kind, key object.Key) object.Ref { return object.Ref{Kind: kind, Key: key} }

func user(name string) project.Subject { return project.Subject{Kind: project.User, Name: name} }

func devProject(members ...project.Member) project.Project {
	return project.Project{Meta: meta(dev), Namespace: namespace, Owner: owner, Members: members}
}

func newShoot(key object.Key) fake.Shoot {
	return fake.Shoot{Shoot: shoot.Shoot{Meta: meta(key), Provider: "local", KubernetesVersion: "1.37.2"}}
}

// settle makes passes until one writes nothing, and returns when that one would look again.
func settle[K any](
	t *testing.T,
	g *fake.Garden,
	reconcile func(context.Context, K) (time.Duration, error),
	keys ...K,
) (again time.Duration) {
	t.Helper()
	for range 20 {
		before := g.Writes()
		for _, key := range keys {
			var err error
			again, err = reconcile(t.Context(), key)
			require.NoError(t, err)
		}
		if g.Writes() == before {
			return again
		}
	}
	require.FailNow(t, "the passes never stop writing")
	return 0
}

// events returns "Normal Reason" or "Warning Reason" for each.
func events(g *fake.Garden) []string {
	var all []string
	for _, e := range g.Events() {
		eventType := "Normal"
		if e.Warning {
			eventType = "Warning"
		}
		all = append(all, eventType+" "+string(e.Reason))
	}
	return all
}
