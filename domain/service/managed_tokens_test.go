package service_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/managed"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// tokenStory adds one access Secret, and its Shoot's tokens, to the fake Seed.
type tokenStory struct {
	ports.ManagedResources
	ports.ShootClusters
	story *shootStory

	request        managed.TokenRequest
	issued, stored int
	valid          string
	refusesAll     bool
}

func (s *tokenStory) Site(name seed.Name) (ports.Site, bool) {
	site, served := s.story.Site(name)
	site.Managed = s
	return site, served
}

func (s *tokenStory) TokenRequest(context.Context, object.Key) (managed.TokenRequest, error) {
	return s.request, nil
}

func (s *tokenStory) Fulfil(_ context.Context, r managed.TokenRequest) error {
	s.request.Token, s.request.RenewAt = r.Token, r.RenewAt
	s.stored++
	return nil
}

func (s *tokenStory) TokenWorks(_ context.Context, _ shoot.Access, r managed.TokenRequest) (bool, error) {
	return r.Token != "" && r.Token == s.valid && !s.refusesAll, nil
}

func (s *tokenStory) IssueToken(_ context.Context, _ shoot.Access, r managed.TokenRequest) (managed.Token, error) {
	s.issued++
	s.valid = fmt.Sprint("token-", s.issued)
	return managed.Token{Text: s.valid, Expires: s.story.Now().Add(r.LifetimeOrDefault())}, nil
}

func TestATokenIsStoredOnlyWhenOneIsDueAndWorks(t *testing.T) {
	s := &tokenStory{story: runningShoot(t), request: managed.TokenRequest{Meta: object.Meta{UID: "1"}, Shoot: demo}}
	requestor := service.Managed{Shoots: s.story.Shoots(), Sites: s, Clusters: s, Clock: s.story}
	storedAfterPasses := func() int {
		for range 3 {
			again, err := requestor.RequestToken(t.Context(), "local", bundle)
			require.NoError(t, err)
			assert.Positive(t, again)
		}
		return s.stored
	}

	assert.Equal(t, 1, storedAfterPasses())
	s.valid = ""
	assert.Equal(t, 2, storedAfterPasses(), "it has stopped working")
	s.story.Advance(10 * time.Hour)
	assert.Equal(t, 3, storedAfterPasses(), "it is about to expire")

	s.refusesAll = true
	_, err := requestor.RequestToken(t.Context(), "local", bundle)
	assert.ErrorContains(t, err, "refuses the new token")
	assert.Equal(t, 3, s.stored)
}
