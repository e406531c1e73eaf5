package rollouts

import (
	"context"
	"fmt"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/rollout"
)

// Forbidden asks about the whole garden first, then about each namespace, and only then about single Shoots.
func (p port) Forbidden(ctx context.Context, by rollout.Author, shoots []object.Key) (found []object.Key, err error) {
	answers := map[object.Key]bool{}
	for _, key := range shoots {
		allowed := false
		for _, scope := range []object.Key{{}, {Namespace: key.Namespace}, key} {
			if _, asked := answers[scope]; !asked && !allowed {
				if answers[scope], err = p.mayChange(ctx, by, scope); err != nil {
					return nil, fmt.Errorf("asking what the rollout's author may change: %w", err)
				}
			}
			allowed = allowed || answers[scope]
		}
		if !allowed {
			found = append(found, key)
		}
	}
	return found, nil
}

func (p port) mayChange(ctx context.Context, by rollout.Author, scope object.Key) (bool, error) {
	right := &authorizationv1.ResourceAttributes{
		Verb:      "patch",
		Group:     gardenv1beta1.GroupName,
		Resource:  "shoots",
		Namespace: scope.Namespace,
		Name:      scope.Name,
	}
	if by.User == "" {
		review := &authorizationv1.SelfSubjectAccessReview{}
		review.Spec.ResourceAttributes = right
		err := p.garden.Live.Create(ctx, review)
		return review.Status.Allowed, err
	}
	review := &authorizationv1.SubjectAccessReview{}
	review.Spec = authorizationv1.SubjectAccessReviewSpec{User: by.User, Groups: by.Groups, ResourceAttributes: right}
	err := p.garden.Live.Create(ctx, review)
	return review.Status.Allowed, err
}
