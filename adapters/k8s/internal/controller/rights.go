package controller

import (
	"context"
	"fmt"
	"path"
	"strings"
	"sync"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
)

// A controller that lacks a right asks for it again this often. Nothing that it may watch would tell it of a grant.
const rightsPeriod = 10 * time.Second

// Right is a verb on all objects of a kind in the garden.
type Right struct {
	Verb        string
	Kind        object.Kind
	Subresource string
}

// RightsTo returns a Right for each verb.
func RightsTo(kind object.Kind, verbs ...string) []Right {
	return convert.Each(verbs, func(verb string) Right { return Right{Verb: verb, Kind: kind} })
}

func (r Right) attributes() *authorizationv1.ResourceAttributes {
	resource, _ := meta.UnsafeGuessKindToResource(convert.GVK(r.Kind))
	return &authorizationv1.ResourceAttributes{
		Verb:        r.Verb,
		Group:       resource.Group,
		Resource:    resource.Resource,
		Subresource: r.Subresource,
	}
}

func (r Right) String() string {
	return r.Verb + " " + path.Join(r.attributes().Resource, r.Subresource)
}

// AddWhenAllowed is Add for a controller that needs rights which an earlier release did not. A program may still run
// with a role that was written for that release, and a cache that cannot be filled would stop all its controllers.
//
// So the controller watches nothing until it has all the rights. Meanwhile it warns, and counts as ready. The watches
// then start one after another.
func AddWhenAllowed[K comparable](g *Group, spec Spec[K], rights []Right, watches ...kit.Watch[K]) error {
	added, err := add(g, spec, inGarden, nil)
	if err != nil {
		return err
	}
	decided := make(chan struct{})
	g.Await(spec.Name, decided)
	markReady := sync.OnceFunc(func() { close(decided) })
	return g.Manager.Add(manager.RunnableFunc(func(ctx context.Context) error {
		g.awaitRights(ctx, spec.Name, rights, markReady)
		for _, watch := range watches {
			if _, err := added.Watch(ctx, watch); err != nil && ctx.Err() == nil {
				return fmt.Errorf("controller %s: %w", spec.Name, err)
			}
		}
		markReady()
		return nil
	}))
}

// awaitRights returns once the process has the rights, or the context has ended. It calls onWait before each wait.
func (g *Group) awaitRights(ctx context.Context, controller string, rights []Right, onWait func()) {
	var warned string
	for {
		err := g.checkRights(ctx, rights)
		if err == nil && warned != "" {
			g.Log.Info("The controller has its rights now, and starts", "controller", controller)
		}
		if err == nil || ctx.Err() != nil {
			return
		}
		if err.Error() != warned {
			warned = err.Error()
			g.Log.Warn("The controller does nothing until it has its rights", "controller", controller, "error", err)
		}
		onWait()
		select {
		case <-ctx.Done():
		case <-time.After(rightsPeriod):
		}
	}
}

func (g *Group) checkRights(ctx context.Context, rights []Right) error {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	var missing []string
	for _, right := range rights {
		if _, err := g.Garden.Live.RESTMapper().RESTMapping(convert.GVK(right.Kind).GroupKind()); err != nil {
			return fmt.Errorf("the garden must serve the kind %s: %w", right.Kind, err)
		}
		review := &authorizationv1.SelfSubjectAccessReview{}
		review.Spec.ResourceAttributes = right.attributes()
		if err := g.Garden.Live.Create(ctx, review); err != nil {
			return fmt.Errorf("asking for the right to %s: %w", right, err)
		}
		if !review.Status.Allowed {
			missing = append(missing, right.String())
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("its role must also allow: %s", strings.Join(missing, ", "))
	}
	return nil
}
