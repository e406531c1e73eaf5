package installation_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
)

var noon = time.Date(2030, time.January, 1, 12, 0, 0, 0, time.UTC)

func existing(name string) object.Meta {
	return object.Meta{Key: object.Key{Name: name}, UID: object.UID(name)}
}

// servedWith returns the catalog of a served Seed. It has one working extension for each name.
func servedWith(names ...string) extension.Catalog {
	c := extension.Catalog{Seed: seed.Seed{Meta: existing("local")}}
	c.Seed.Status.Operator.ID = "process"
	for _, name := range names {
		c.Registrations = append(c.Registrations, extension.Registration{Meta: existing(name), Deployment: name})
		c.Installations = append(c.Installations, extension.Installation{
			Meta:         existing(name + "-1"),
			Registration: name,
			Conditions: []object.Condition{
				{Type: extension.Valid, Status: object.True},
				{Type: extension.Installed, Status: object.True},
				{Type: extension.Healthy, Status: object.True},
				{Type: extension.Progressing, Status: object.False},
			},
		})
	}
	return c
}

func set(i *extension.Installation, condition object.ConditionType, status object.ConditionStatus) {
	i.Conditions = object.With(i.Conditions, condition.Is(status, "", ""), noon)
}

func written(t *testing.T, c extension.Catalog) object.Condition {
	t.Helper()
	changes := installation.CheckSeed(c, noon).Changes
	require.Len(t, changes, 1)
	return changes[0].(seed.SetExtensionsReady).Ready
}

func TestExtensionsReadyNamesTheGravestTroubleAndWhoHasIt(t *testing.T) {
	c := servedWith("dns", "audit")
	dns, audit := &c.Installations[0], &c.Installations[1]
	expect := func(reason object.Reason, names string) {
		t.Helper()
		ready := written(t, c)
		assert.Equal(t, object.False, ready.Status)
		assert.Equal(t, reason, ready.Reason)
		assert.Contains(t, ready.Message, ": "+names+".")
	}

	set(dns, extension.Progressing, object.True)
	expect("SomeExtensionsProgressing", "dns-1")
	set(audit, extension.Healthy, object.Unknown)
	expect("NotAllExtensionsHealthy", "audit-1")
	set(dns, extension.Healthy, object.False)
	expect("NotAllExtensionsHealthy", "audit-1, dns-1")
	audit.Conditions = nil
	expect("NotAllExtensionsInstalled", "audit-1")
	set(dns, extension.Valid, object.False)
	expect("NotAllExtensionsValid", "dns-1")
}

func TestExtensionsReadyIgnoresInstallationsThatNeedNotWork(t *testing.T) {
	for name, excuse := range map[string]func(*extension.Catalog){
		"run by hand":       func(c *extension.Catalog) { c.Seed.External = []string{"dns"} },
		"nothing to deploy": func(c *extension.Catalog) { c.Registrations[0].Deployment = "" },
		"being deleted":     func(c *extension.Catalog) { c.Installations[0].Terminating = true },
	} {
		c := servedWith("dns")
		c.Installations[0].Conditions = nil
		excuse(&c)
		assert.Equal(t, object.True, written(t, c).Status, name)
	}

	stillNeeded := servedWith("dns")
	stillNeeded.Installations[0].Terminating = true
	set(&stillNeeded.Installations[0], extension.Required, object.True)
	set(&stillNeeded.Installations[0], extension.Healthy, object.False)
	assert.Equal(t, object.False, written(t, stillNeeded).Status)
}

func TestExtensionsReadyIsWrittenOnlyWhenItTellsSomethingNew(t *testing.T) {
	unserved := extension.Catalog{Seed: seed.Seed{Meta: existing("local")}}
	assert.Empty(t, installation.CheckSeed(unserved, noon).Changes)
	assert.Equal(t, object.Reason("AllExtensionsReady"), written(t, servedWith()).Reason)

	c := servedWith("dns")
	c.Seed.ExtensionsReady = seed.ExtensionsReady.Is(object.True, "AllExtensionsReady", "In Gardener's words.")
	assert.Empty(t, installation.CheckSeed(c, noon).Changes)

	set(&c.Installations[0], extension.Healthy, object.False)
	c.Seed.ExtensionsReady = written(t, c)
	assert.Empty(t, installation.CheckSeed(c, noon.Add(time.Hour)).Changes)
}
