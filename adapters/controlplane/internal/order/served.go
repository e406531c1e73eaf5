package order

import (
	"reflect"

	"github.com/espalier-project/espalier/domain/shoot"
)

// Served are the settings with which all of a control plane's components were last ready. It is a stored format.
type Served settings

// Served returns what to store once a control plane that runs as ordered is ready.
func (o Order) Served() *Served { return new(Served(o.Settings)) }

// Settings returns nil for a control plane that has never been ready.
func (s *Served) Settings() *shoot.Settings {
	if s == nil {
		return nil
	}
	return new(Order{Settings: settings(*s)}.Plane("").Settings)
}

// FollowOrReturn is Follow, but it does not judge a return to the settings that last served as a change.
func (o Order) FollowOrReturn(spec shoot.ControlPlaneSpec, proven string, served *Served) (Order, error) {
	if served != nil && reflect.DeepEqual(stored(spec.Settings), settings(*served)) {
		o.Settings = settings(*served)
	}
	return o.Follow(spec, proven)
}
