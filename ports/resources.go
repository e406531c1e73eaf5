package ports

import (
	"context"

	"github.com/espalier-project/espalier/domain/managed"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// TokenRequests is optional for a ManagedResources. Without it, or without ShootTokens, extensions get no tokens.
type TokenRequests interface {
	// TokenRequest reads a Secret live. It is absent unless it asks for a token of a Shoot.
	TokenRequest(context.Context, object.Key) (managed.TokenRequest, error)
	// Fulfil stores the request's RenewAt and, unless it has a Destination, its Token and the CA if that is asked for.
	// It fails with ErrConflict if the Secret has changed since it was read.
	Fulfil(context.Context, managed.TokenRequest) error
}

// ShootTokens is optional for a ShootClusters.
type ShootTokens interface {
	// TokenWorks reports whether the cluster takes the request's token, or that in its Destination, for its account's.
	// If the request asks for the CA, that must be the cluster's too.
	TokenWorks(context.Context, shoot.Access, managed.TokenRequest) (bool, error)
	// IssueToken returns a new token of the request's account, and writes it to its Destination if it has one.
	IssueToken(context.Context, shoot.Access, managed.TokenRequest) (managed.Token, error)
}

// Garbage is optional for a ManagedResources. Without it, nothing is collected. All of its reads are live.
type Garbage interface {
	// Collectables returns the collectable objects in all of the Seed's namespaces.
	Collectables(context.Context) ([]managed.Collectable, error)
	// References returns the Secrets and ConfigMaps that the Seed's workloads and ManagedResources say they use.
	References(context.Context) (map[object.Ref]bool, error)
	// Collect deletes an object. It fails with ErrConflict if that has changed since it was read.
	Collect(context.Context, managed.Collectable) error
}
