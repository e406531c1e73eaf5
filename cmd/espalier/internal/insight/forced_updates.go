package insight

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/quota"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// ForcedUpdate is an update that maintenance will force on a Shoot, or will try to force and cannot.
type ForcedUpdate struct {
	// Object is the Shoot.
	Object
	At time.Time `json:"at"`
	// Pool is absent for the control plane, and Image for a version of Kubernetes.
	Pool  string `json:"pool,omitempty"`
	Image string `json:"image,omitempty"`
	From  string `json:"from"`
	// To is absent if there is no version to go to.
	To      string `json:"to,omitempty"`
	Message string `json:"message"`
}

func forcedUpdateOf(s shoot.Shoot, u shoot.ForcedUpdate) ForcedUpdate {
	message := fmt.Sprintf("Maintenance forces %s from %s to %s, because %s.", u.Subject(), u.From, u.To, u.Cause)
	if u.To == "" {
		const format = "Maintenance fails to update %s from %s, although %s: %s."
		message = fmt.Sprintf(format, u.Subject(), u.From, u.Cause, u.Obstacle)
	}
	if len(u.Clears) > 0 {
		message += fmt.Sprintf(" It removes %s.", join(u.Clears))
	}
	return ForcedUpdate{
		Object:  objectOf(object.Shoot, s.Key),
		At:      *timeOrNil(u.At),
		Pool:    u.Pool,
		Image:   u.Image,
		From:    u.From,
		To:      u.To,
		Message: message,
	}
}

// updatesAhead leaves out the updates that would come after the Shoot's announced deletion.
func (g Garden) updatesAhead(f shoot.MaintenanceFacts) []shoot.ForcedUpdate {
	deleted := quota.Announced(g.lifetimeOf(f.Shoot))
	return slices.DeleteFunc(shoot.Forecast(f, g.Now), func(u shoot.ForcedUpdate) bool {
		return deleted.After(g.Now) && u.At.After(deleted)
	})
}

// forecasts returns the forced updates of each Shoot whose profile can be read.
func (g Garden) forecasts(ctx context.Context, namespace string) (map[object.Key][]shoot.ForcedUpdate, error) {
	all, err := g.Maintenance.InNamespace(ctx, namespace)
	forecasts := map[object.Key][]shoot.ForcedUpdate{}
	for _, f := range all {
		forecasts[f.Shoot.Key] = g.updatesAhead(f)
	}
	return forecasts, err
}

// markForcedUpdates leaves a row's level and state alone, because nothing is wrong before maintenance has failed.
// A row that needs no attention names the first of the updates.
func markForcedUpdates(r Row, s shoot.Shoot, forecast []shoot.ForcedUpdate) Row {
	for _, u := range forecast {
		r.ForcedUpdates = append(r.ForcedUpdates, forcedUpdateOf(s, u))
	}
	if r.Level != Fine || len(forecast) == 0 {
		return r
	}
	first, on := forecast[0], forecast[0].At.UTC().Format(time.DateOnly)
	notice := fmt.Sprintf("forced update of %s to %s on %s", first.Subject(), first.To, on)
	if first.To == "" {
		notice = fmt.Sprintf("forced update of %s will fail on %s for lack of a version", first.Subject(), on)
	}
	if more := len(forecast) - 1; more > 0 {
		notice += fmt.Sprintf(", and %d more", more)
	}
	r.Detail = details(r.Detail, notice)
	return r
}

// outlook adds what maintenance will force on a Shoot, when its lifetime ends, and what helps.
func (x *explainer) outlook(ctx context.Context, e *Explanation) error {
	refused := x.watchRefusals()
	f, err := x.Maintenance.Facts(ctx, e.key(), ports.Cached)
	switch {
	case err != nil, f.Shoot.Terminating:
		return err
	case f.ProfileMissing && refused():
		e.fact("Forced updates", "Not known, because you may not read its profile")
	case f.ProfileMissing:
		e.fact("Forced updates", "None while its profile is missing")
	}
	x.forcedUpdates(e, f)
	x.expiry(e, f.Shoot)
	return nil
}

func (x *explainer) forcedUpdates(e *Explanation, f shoot.MaintenanceFacts) {
	forecast := x.updatesAhead(f)
	for _, u := range forecast {
		described := forcedUpdateOf(f.Shoot, u)
		e.expect(described.At, described.Message)
	}
	failing := func(u shoot.ForcedUpdate) bool { return u.To == "" }
	if first := slices.IndexFunc(forecast, func(u shoot.ForcedUpdate) bool { return !failing(u) }); first >= 0 {
		why := fmt.Sprintf("To choose the time yourself, update %s before then", forecast[first].Subject())
		e.remedy(why, x.kubectl("edit", e.Object))
	}
	if first := slices.IndexFunc(forecast, failing); first >= 0 {
		why := "Ask the profile's owner for a version to go to"
		if forecast[first].Image != "" {
			why += ", or give the pool another image"
		}
		e.remedy(why+"; these exist", x.kubectl("get", objectOf(f.Profile.Kind, f.Profile.Key), "-o", "yaml"))
	}
}

// addForcedUpdates adds those that come by the time of the plan, the earliest first.
func (p *planner) addForcedUpdates(ctx context.Context) error {
	all, err := p.Maintenance.InNamespace(ctx, p.Namespace)
	for _, f := range all {
		for _, u := range p.updatesAhead(f) {
			if !u.At.After(p.At) {
				p.plan.ForcedUpdates = append(p.plan.ForcedUpdates, forcedUpdateOf(f.Shoot, u))
			}
		}
	}
	slices.SortStableFunc(p.plan.ForcedUpdates, func(a, b ForcedUpdate) int { return a.At.Compare(b.At) })
	return err
}
