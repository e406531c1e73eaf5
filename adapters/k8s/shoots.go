package k8s

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

var (
	// shootsBySeed has unscheduled Shoots under "".
	shootsBySeed = index[*gardenv1beta1.Shoot]{
		name: "shoots-by-seed", blank: &gardenv1beta1.Shoot{}, list: &gardenv1beta1.ShootList{},
		values: func(s *gardenv1beta1.Shoot) []string { return []string{ptr.Deref(s.Spec.SeedName, "")} },
	}
	shootsByBinding = index[*gardenv1beta1.Shoot]{
		name: "shoots-by-binding", blank: &gardenv1beta1.Shoot{}, list: &gardenv1beta1.ShootList{},
		values: func(s *gardenv1beta1.Shoot) []string { return convert(bindingsOf(s), object.Ref.String) },
	}
)

func bindingsOf(s *gardenv1beta1.Shoot) []object.Ref {
	var refs []object.Ref
	for kind, name := range map[object.Kind]*string{object.SecretBinding: s.Spec.SecretBindingName, object.CredentialsBinding: s.Spec.CredentialsBindingName} {
		if name != nil {
			refs = append(refs, object.Ref{Kind: kind, Key: object.Key{Namespace: s.Namespace, Name: *name}})
		}
	}
	return refs
}

func (c *Cluster) shootsIn(ctx context.Context, fresh ports.Freshness, namespace string) ([]object.Key, error) {
	found, err := listAs[*gardenv1beta1.Shoot](ctx, c.reader(fresh), &gardenv1beta1.ShootList{}, client.InNamespace(namespace))
	return keysOf(found), err
}

// NewShoots returns the Shoots port of a garden.
func NewShoots(garden *Cluster) ports.Shoots { return shoots{garden} }

type shoots struct{ *Cluster }

func (g shoots) Shoot(ctx context.Context, key object.Key) (shoot.Shoot, error) {
	stored := &gardenv1beta1.Shoot{}
	err := g.get(ctx, ports.Cached, client.ObjectKey(key), stored)
	return shootOf(stored), err
}

func (g shoots) OnSeed(ctx context.Context, name seed.Name) ([]shoot.Shoot, error) {
	found, err := shootsBySeed.find(ctx, g.Cluster, ports.Cached, "", string(name))
	return convert(found, shootOf), err
}

// Facts reads only the Shoot and its guests live: the rest gates starting, which can be undone.
func (g shoots) Facts(ctx context.Context, key object.Key, fresh ports.Freshness) (shoot.Facts, error) {
	stored := &gardenv1beta1.Shoot{}
	if err := g.get(ctx, fresh, client.ObjectKey(key), stored); err != nil || stored.UID == "" {
		return shoot.Facts{}, err
	}
	facts := shoot.Facts{Shoot: shootOf(stored)}
	owner, err := g.projectOfNamespace(ctx, key.Namespace)
	if err != nil {
		return facts, err
	}
	facts.Project = owner.Key.Name
	if facts.MissingProfile, err = g.missingProfile(ctx, stored); err != nil {
		return facts, err
	}
	if facts.Catalog, err = catalogs(g).Catalog(ctx, facts.Shoot.Seed); err != nil {
		return facts, err
	}
	if facts.Hosting, err = g.hostingOf(ctx, facts.Shoot, fresh); err != nil {
		return facts, err
	}
	if stored.Status.ClusterIdentity == nil {
		facts.GardenIdentity, err = g.identity(ctx)
	}
	return facts, err
}

// profileOf returns the key of a CloudProfile or, with a namespace, a NamespacedCloudProfile.
func profileOf(s *gardenv1beta1.Shoot) (kind string, key client.ObjectKey) {
	ref := ptr.Deref(s.Spec.CloudProfile, gardenv1beta1.CloudProfileReference{Name: ptr.Deref(s.Spec.CloudProfileName, "")})
	if ref.Kind == constants.CloudProfileReferenceKindNamespacedCloudProfile {
		return ref.Kind, client.ObjectKey{Namespace: s.Namespace, Name: ref.Name}
	}
	return constants.CloudProfileReferenceKindCloudProfile, client.ObjectKey{Name: ref.Name}
}

func (g shoots) missingProfile(ctx context.Context, s *gardenv1beta1.Shoot) (string, error) {
	_, err := g.cloudProfile(ctx, s)
	if apierrors.IsNotFound(err) {
		kind, key := profileOf(s)
		return fmt.Sprintf("%s %q", kind, key.Name), nil
	}
	return "", err
}

func (g shoots) Offers(ctx context.Context, key object.Key) (shoot.Offers, error) {
	stored := &gardenv1beta1.Shoot{}
	if err := g.cached.Get(ctx, client.ObjectKey(key), stored); err != nil {
		return nil, asConflict(err)
	}
	profile, err := g.cloudProfile(ctx, stored)
	return shootspec.Offers(profile.Spec), err
}

// cloudProfile returns the Shoot's, extended if it names a NamespacedCloudProfile. Its revision changes with either.
func (c *Cluster) cloudProfile(ctx context.Context, s *gardenv1beta1.Shoot) (*gardenv1beta1.CloudProfile, error) {
	_, key := profileOf(s)
	profile, own := &gardenv1beta1.CloudProfile{}, &gardenv1beta1.NamespacedCloudProfile{}
	if key.Namespace == "" {
		return profile, c.cached.Get(ctx, key, profile)
	}
	if err := c.cached.Get(ctx, key, own); err != nil {
		return profile, err
	}
	err := c.cached.Get(ctx, client.ObjectKey{Name: own.Spec.Parent.Name}, profile)
	profile.Spec, profile.ResourceVersion = shootspec.Extend(profile.Spec, own.Spec), profile.ResourceVersion+own.ResourceVersion
	return profile, err
}

var identityKey = client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: constants.ClusterIdentity}

// identity is read live, which spares a cache of all ConfigMaps.
func (c *Cluster) identity(ctx context.Context) (string, error) {
	stored := &corev1.ConfigMap{}
	err := c.get(ctx, ports.Live, identityKey, stored)
	return stored.Data[constants.ClusterIdentity], err
}

func (g shoots) Apply(ctx context.Context, change shoot.Change) error {
	blank := &gardenv1beta1.Shoot{}
	switch c := change.(type) {
	case shoot.Protect:
		return g.protect(ctx, blank, c.Shoot)
	case shoot.Release:
		return g.release(ctx, blank, c.Shoot)
	case shoot.SetStatus:
		return g.setStatus(ctx, c.Shoot, c.Status, ptr.Deref(c.Health, c.Shoot.Health))
	case shoot.SetHealth:
		return g.setStatus(ctx, c.Shoot, c.Shoot.Status, c.Health)
	case shoot.SetLabel:
		to := &gardenv1beta1.Shoot{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{constants.ShootStatus: string(c.Label)}}}
		return g.write(ctx, edit{of: anyRevision(c.Shoot), from: blank, to: to})
	case shoot.SetHibernation:
		to := &gardenv1beta1.Shoot{Spec: gardenv1beta1.ShootSpec{Hibernation: &gardenv1beta1.Hibernation{Enabled: &c.Enabled}}}
		return asRefusal(g.write(ctx, edit{of: c.Shoot, from: blank, to: to}))
	case shoot.NoteAlarm:
		to := &gardenv1beta1.Shoot{Status: gardenv1beta1.ShootStatus{LastHibernationTriggerTime: apiTime(c.At)}}
		return g.write(ctx, edit{of: anyRevision(c.Shoot), subresource: "status", from: blank, to: to})
	case shoot.SetTasks:
		return g.setTasks(ctx, c)
	case shoot.SetNodeRange:
		return g.write(ctx, edit{of: c.Shoot, from: blank, to: &gardenv1beta1.Shoot{Spec: gardenv1beta1.ShootSpec{Networking: &gardenv1beta1.Networking{Nodes: &c.CIDR}}}})
	case shoot.Update:
		return asRefusal(g.update(ctx, c))
	case shoot.NoteMaintenance:
		return g.noteMaintenance(ctx, c)
	case shoot.Bind:
		to := &gardenv1beta1.Shoot{Spec: gardenv1beta1.ShootSpec{SeedName: new(string(c.Seed))}}
		return g.write(ctx, edit{of: c.Shoot, subresource: "binding", from: blank, to: to})
	}
	return fmt.Errorf("unknown change %T", change)
}

func (g shoots) setStatus(ctx context.Context, s shoot.Shoot, status shoot.Status, health shoot.Health) error {
	return g.write(ctx, edit{of: s.Meta, subresource: "status", from: apiShoot(s.Status, s.Health), to: apiShoot(status, health)})
}

func (g shoots) update(ctx context.Context, c shoot.Update) error {
	operation := constants.GardenerOperationReconcile
	if c.Retry {
		operation = constants.ShootOperationRetry
	}
	return g.write(ctx, edit{of: c.Shoot, from: &gardenv1beta1.Shoot{}, to: &gardenv1beta1.Shoot{
		ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{constants.GardenerOperation: operation, constants.ShootTasks: shootspec.WithTasks("", c.Tasks...)}},
		Spec:       gardenv1beta1.ShootSpec{Kubernetes: gardenv1beta1.Kubernetes{Version: c.KubernetesVersion}},
	}})
}

func (g shoots) noteMaintenance(ctx context.Context, c shoot.NoteMaintenance) error {
	from, to := &gardenv1beta1.Shoot{}, &gardenv1beta1.Shoot{}
	// The patch removes only what the first object has.
	from.Status.LastMaintenance = &gardenv1beta1.LastMaintenance{FailureReason: new("")}
	to.Status.LastMaintenance = &gardenv1beta1.LastMaintenance{
		Description:   c.Result.Description,
		State:         gardenv1beta1.LastOperationState(c.Result.State),
		TriggeredTime: metav1.NewTime(c.Result.Updated),
		FailureReason: optional(c.FailureReason),
	}
	return g.write(ctx, edit{of: anyRevision(c.Shoot), subresource: "status", from: from, to: to})
}

func (g shoots) setTasks(ctx context.Context, c shoot.SetTasks) error {
	tasks, err := json.Marshal(optional(strings.Join(retyped[string](c.Tasks), ",")))
	if err != nil {
		return err
	}
	patch := fmt.Sprintf(`{"metadata":{"resourceVersion":%q,"annotations":{%q:%s}}}`, c.Shoot.Revision, constants.ShootTasks, tasks)
	return asConflict(g.cached.Patch(ctx, identified(&gardenv1beta1.Shoot{}, c.Shoot), client.RawPatch(types.MergePatchType, []byte(patch))))
}
