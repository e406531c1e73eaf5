// Package ports declares what the domain's services need from the world. Ports
// speak of facts and intents: a service asks for everything that a rule reads,
// and hands back the changes that the rule decided on.
//
// In every port, an object that does not exist is a zero value, and not an error.
package ports

import (
	"errors"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

// Freshness says how current facts must be.
type Freshness int

const (
	// Cached facts are cheap, and may lag behind other writers.
	Cached Freshness = iota
	// Live facts reflect every write that finished before they were asked for.
	Live
)

// ErrConflict marks a change that rested on outdated facts. Nothing is wrong:
// the cure is another pass.
var ErrConflict = errors.New("the facts were out of date")

// ErrRefused marks a change that the API has rejected, as by validation or a webhook.
// Unlike an outage, that does not end by itself.
var ErrRefused = errors.New("the API refuses it")

// Clock tells the time.
type Clock interface {
	Now() time.Time
}

// Events records Kubernetes Events on objects. It does not block, and may drop some.
type Events interface {
	Record(object.Event)
}
