package insight

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

const (
	toNextMinor = "Maintenance forces Kubernetes from 1.37.2 to 1.38.0, because it has expired. It removes spec.old."
	toLastMinor = "Maintenance forces Kubernetes from 1.38.0 to 1.39.0, because it has expired."
	toNowhere   = "Maintenance fails to update Kubernetes from 1.39.0, although it has expired: " +
		"the CloudProfile offers no later patch and no next minor."
)

// gardenWithExpiringShoot has a Shoot that is forced through two minors after 100 days, and is stuck after 200.
func gardenWithExpiringShoot(t *testing.T) *testGarden {
	g := newTestGarden(t)
	until := func(version string, left time.Duration) shoot.Offer {
		stages := []shoot.Stage{{Class: shoot.Supported}, {Class: shoot.Expired, From: g.Now().Add(left)}}
		return shoot.Offer{Version: version, Stages: stages}
	}
	s := newShoot(demoShoot, "local")
	s.Maintenance.Window = shoot.Window{Begin: 10 * time.Hour, Length: time.Hour}
	s.Offers = shoot.Offers{until("1.37.2", 100*day), until("1.38.0", 50*day), until("1.39.0", 200*day)}
	s.Retired = []shoot.RetiredField{{Path: "spec.old", Since: "1.38.0"}}
	g.PutShoot(s)
	g.reconcileShoot(demoShoot)
	return g
}

func messagesOf(updates []ForcedUpdate) (messages []string) {
	for _, u := range updates {
		messages = append(messages, u.Message)
	}
	return messages
}

func TestStatusAnnouncesAForcedUpdateWithoutCallingItTrouble(t *testing.T) {
	g := gardenWithExpiringShoot(t)

	status, err := g.report().Status(t.Context(), namespace)

	require.NoError(t, err)
	row := object.First(status.Rows, func(r Row) bool { return r.Kind == object.Shoot })
	assert.Equal(t, Fine, row.Level)
	assert.Equal(t, "Ready", row.State)
	on := g.Now().Add(100 * day).Format(time.DateOnly)
	assert.Equal(t,
		"Kubernetes 1.37.2 on Seed local; forced update of Kubernetes to 1.38.0 on "+on+", and 2 more", row.Detail)
	assert.Equal(t, []string{toNextMinor, toLastMinor, toNowhere}, messagesOf(row.ForcedUpdates))
}

func TestExplainShowsForcedUpdatesToACallerWhoCannotReachTheSeed(t *testing.T) {
	g := gardenWithExpiringShoot(t)
	g.unreachable = errors.New("it is forbidden")

	e := g.explain(demoShoot)

	assert.False(t, e.Trouble)
	require.Len(t, e.Next, 4)
	forced := []string{e.Next[1].What, e.Next[2].What, e.Next[3].What}
	assert.Equal(t, []string{toNextMinor, toLastMinor, toNowhere}, forced)
	opens := g.Now().Add(100*day + 10*time.Hour)
	assert.WithinRange(t, *e.Next[1].At, opens, opens.Add(time.Hour))
	want := []string{"kubectl edit shoot/demo -n garden-dev", "kubectl get cloudprofile/local -o yaml"}
	assert.Equal(t, want, commandsOf(e))
}

// hiddenProfile is what a snapshot makes of a profile that the caller may not read.
type hiddenProfile struct {
	ports.Maintenance
	g *testGarden
}

func (h hiddenProfile) Facts(ctx context.Context, key object.Key, f ports.Freshness) (shoot.MaintenanceFacts, error) {
	facts, err := h.Maintenance.Facts(ctx, key, f)
	h.g.hidden = append(h.g.hidden, facts.Profile)
	return shoot.MaintenanceFacts{Shoot: facts.Shoot, Profile: facts.Profile, ProfileMissing: true}, err
}

func TestAHiddenProfileIsNotTakenForOneWithoutVersions(t *testing.T) {
	g := gardenWithExpiringShoot(t)
	report := g.report()
	report.Maintenance = hiddenProfile{report.Maintenance, g}

	e, err := report.Explain(t.Context(), demoShoot)

	require.NoError(t, err)
	assert.Contains(t, e.Facts, Fact{"Forced updates", "Not known, because you may not read its profile"})
	assert.Len(t, e.Next, 1)
	assert.Empty(t, e.Remedies)
}

func TestAPlanListsTheUpdatesThatAreForcedByItsTime(t *testing.T) {
	g := gardenWithExpiringShoot(t)
	by := func(span time.Duration, namespace string) []string {
		options := PlanOptions{At: g.Now().Add(span), Maintains: true, Namespace: namespace}
		return messagesOf(g.plan(options).ForcedUpdates)
	}

	assert.Empty(t, by(100*day, ""), "the version has expired, but the window is still to come")
	assert.Equal(t, []string{toNextMinor}, by(101*day, ""))
	assert.Equal(t, []string{toNextMinor, toLastMinor}, by(102*day, namespace))
	assert.Equal(t, []string{toNextMinor, toLastMinor, toNowhere}, by(999*day, ""))
	assert.Empty(t, by(999*day, "garden-other"))
	assert.Empty(t, g.plan(PlanOptions{At: g.Now().Add(999 * day)}).ForcedUpdates)
}

func TestAVersionThatHasLeftTheProfileIsForcedInTheNextWindow(t *testing.T) {
	g := newTestGarden(t)
	s := newShoot(demoShoot, "local")
	s.Offers = shoot.Offers{{Version: "1.38.0"}}
	g.PutShoot(s)

	plan := g.plan(PlanOptions{At: g.Now().Add(day), Maintains: true})

	const want = "Maintenance forces Kubernetes from 1.37.2 to 1.38.0, because the CloudProfile no longer offers it."
	assert.Equal(t, []string{want}, messagesOf(plan.ForcedUpdates))
}
