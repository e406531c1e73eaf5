package service

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/espalier-project/espalier/domain/managed"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

// RequestToken makes one pass over a Secret in which an extension asks for a token of a Shoot.
func (s *Managed) RequestToken(ctx context.Context, on seed.Name, key object.Key) (time.Duration, error) {
	site, served := s.Sites.Site(on)
	requests, canRead := site.Managed.(ports.TokenRequests)
	tokens, canIssue := s.Clusters.(ports.ShootTokens)
	if !served || !canRead || !canIssue {
		return 0, nil
	}
	request, err := requests.TokenRequest(ctx, key)
	if err != nil || !request.Exists() || request.Terminating {
		return 0, err
	}
	reach, access, err := s.reachShoot(ctx, site, on, request.Shoot, key.Namespace)
	if err != nil || reach != managed.Reachable {
		return 0, err // A change of the control plane brings the next pass.
	}
	works, err := tokens.TokenWorks(ctx, access, request)
	if keep := request.Keep(works, s.Clock.Now()); err != nil || keep > 0 {
		return keep, err
	}
	token, err := tokens.IssueToken(ctx, access, request)
	if err != nil {
		return 0, err
	}
	// Storing a token that does not work would bring the next pass at once, and so on for ever.
	request.Token, request.CA = token.Text, access.ClusterCA
	if works, err := tokens.TokenWorks(ctx, access, request); !works {
		const format = "the Shoot refuses the new token of ServiceAccount %s, which may be in deletion"
		return 0, cmp.Or(err, fmt.Errorf(format, request.Account))
	}
	request.RenewAt = token.RenewAt(s.Clock.Now())
	return request.Keep(true, s.Clock.Now()), requests.Fulfil(ctx, request)
}
