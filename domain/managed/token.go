package managed

import (
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

const (
	defaultTokenLifetime = 12 * time.Hour
	// A token is replaced each day at the latest, however long it is valid.
	longestTokenUse = 24 * time.Hour
	// recheckToken is how long it can go unnoticed that a token's ServiceAccount, or its Secret in the Shoot, is gone.
	recheckToken = 10 * time.Minute
)

// TokenRequest is a Secret in a Shoot's namespace that asks for a token of the Shoot's cluster. Gardener calls it a
// shoot access Secret. The zero value is an absent one.
type TokenRequest struct {
	object.Meta
	// Shoot is the one whose namespace it is in, if any.
	Shoot object.Key
	// Account is the ServiceAccount in the Shoot, which is created with AccountLabels if it is missing.
	Account       object.Key
	AccountLabels map[string]string
	// Lifetime is zero for the default.
	Lifetime time.Duration
	// Destination, if it has a name, is a Secret in the Shoot that gets the token in place of this one.
	Destination object.Key
	// WithCA asks for the cluster's CA beside the token.
	WithCA bool
	// Token and CA are those that the Secret holds, if any, and RenewAt is when the token is to be replaced.
	Token, CA string
	RenewAt   time.Time
}

// Token is one that a Shoot's cluster has issued.
type Token struct {
	Text    string
	Expires time.Time
}

// LifetimeOrDefault returns how long a new token is to be valid.
func (r TokenRequest) LifetimeOrDefault() time.Duration {
	if r.Lifetime == 0 {
		return defaultTokenLifetime
	}
	return r.Lifetime
}

// Keep returns for how long the present token needs no attention, or zero if a new one is due. works is whether the
// cluster accepts it as the account's.
func (r TokenRequest) Keep(works bool, now time.Time) time.Duration {
	if !works || !now.Before(r.RenewAt) {
		return 0
	}
	return min(r.RenewAt.Sub(now), recheckToken)
}

// RenewAt leaves a fifth of the token's time for its successor to reach the pods.
func (t Token) RenewAt(now time.Time) time.Time {
	return now.Add(min(t.Expires.Sub(now), longestTokenUse) * 4 / 5)
}
