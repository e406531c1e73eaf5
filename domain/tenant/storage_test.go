package tenant_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/tenant"
)

const (
	mebibyte = 1 << 20
	limit    = 2 * mebibyte
	large    = 900_000
)

func named(name string) tenant.Entry { return tenant.Entry{Namespace: "garden-dev", Name: name} }

func creation(name string) tenant.Write { return tenant.Write{Entry: named(name), After: large} }

func TestAFullProjectCanOnlyShrinkOrMakeSmallEdits(t *testing.T) {
	var ledger tenant.Ledger
	ledger.Record(named("a"), limit)

	assert.ErrorContains(t, ledger.Admit(creation("b"), limit, noon), "stores 2.0 of its 2.0 MiB")
	assert.ErrorContains(t, ledger.Admit(creation("b"), 20<<10, noon), "of its 20.0 KiB")
	assert.Error(t, ledger.Admit(tenant.Write{Entry: named("b"), After: 1}, limit, noon))
	assert.Error(t, ledger.Admit(tenant.Write{Entry: named("c"), Before: 100, After: 10_000}, limit, noon))
	assert.NoError(t, ledger.Admit(tenant.Write{Entry: named("c"), Before: 100, After: 200}, limit, noon))
	assert.NoError(t, ledger.Admit(tenant.Write{Entry: named("c"), Before: 100, After: 50}, 1, noon))
	other := tenant.Write{Entry: tenant.Entry{Namespace: "garden-other", Name: "b"}, After: large}
	assert.NoError(t, ledger.Admit(other, limit, noon))

	ledger.Record(named("a"), 0)
	assert.NoError(t, ledger.Admit(creation("b"), limit, noon))
}

func TestWritesThatAreNotStoredYetCountForAWhile(t *testing.T) {
	var ledger tenant.Ledger
	dryRun := creation("tried")
	dryRun.DryRun = true
	for _, w := range []tenant.Write{dryRun, creation("a"), creation("b"), creation("b")} {
		require.NoError(t, ledger.Admit(w, limit, noon))
	}

	assert.Error(t, ledger.Admit(creation("c"), limit, noon))
	assert.NoError(t, ledger.Admit(creation("c"), limit, noon.Add(time.Minute)))
}

func TestRewritingOneObjectIsSlowedDown(t *testing.T) {
	var ledger tenant.Ledger
	rewrite := tenant.Write{Entry: named("a"), Before: mebibyte, After: mebibyte}
	for range 6 {
		require.NoError(t, ledger.Admit(rewrite, limit, noon))
	}

	assert.ErrorIs(t, ledger.Admit(rewrite, limit, noon), tenant.ErrTooFast)
	assert.NoError(t, ledger.Admit(rewrite, limit, noon.Add(30*time.Second)))
}

func TestTheCopiesForAllOfAProjectsShootsShareOneLimit(t *testing.T) {
	var ledger tenant.Ledger
	write := func(namespace, name string, size int64) error {
		return ledger.Admit(tenant.Write{Entry: tenant.Entry{Namespace: namespace, Name: name}, After: size}, limit, noon)
	}
	ledger.Record(tenant.Entry{Namespace: "shoot--dev--a", Name: "ref-big"}, limit)

	assert.ErrorContains(t, write("shoot--dev--b", "ref-small", 1), "of its 2.0 MiB on the Seed")
	assert.Error(t, write("shoot--dev--b", "cloudprovider", large))
	assert.NoError(t, write("shoot--dev--b", "gardener", 5000))
	assert.NoError(t, write("shoot--other--b", "ref-big", large))
	assert.NoError(t, write("garden-dev", "big", large))
}
