package shootbackups

import (
	"context"
	"fmt"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/filter"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shoots"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/domain/shoot"
)

type (
	shootKey   = controller.SeedKey
	shootWatch = kit.Watch[shootKey]
	apiShoot   = *gardenv1beta1.Shoot
)

// Add adds the controller "shoot-backup", and its companion "shoot-backup-store", which tidies the stores.
func Add(g *controller.Group, s controller.Settings, backups *service.Backups) error {
	spec := controller.Spec[shootKey]{
		Settings: s,
		Pass: func(ctx context.Context, k shootKey) (time.Duration, error) {
			return backups.Reconcile(ctx, k.Seed, k.Key)
		},
		Subjects: controller.Subjects[shootKey]{
			Kinds: []object.Kind{object.Shoot},
			Of:    func(_ context.Context, k shootKey) object.Ref { return object.Ref{Kind: object.Shoot, Key: k.Key} },
		},
	}
	_, err := controller.AddOnSeeds(g, spec, func(site controller.Site) []shootWatch {
		return shootWatches(g, site, backups)
	})
	if err != nil {
		return err
	}
	return addTidying(g, s.Companion("-store", 2), backups)
}

// concerns is true for a Shoot that is on the Seed, is to move there, or may have left a control plane there.
func concerns(on seed.Name, s apiShoot) bool {
	here, destination := convert.Whereabouts(s)
	return here == on || destination == on || backupCondition(s).Type != ""
}

func backupCondition(s apiShoot) object.Condition {
	return convert.Condition(s.Status.Conditions, shoot.BackupReady)
}

func shootWatches(g *controller.Group, site controller.Site, backups *service.Backups) []shootWatch {
	itself := func(_ context.Context, s apiShoot) ([]shootKey, error) {
		if !concerns(site.Name, s) {
			return nil, nil
		}
		return site.Keys(convert.Key(s)), nil
	}
	hosted := func(ctx context.Context, _ *gardenv1beta1.Seed) ([]shootKey, error) {
		keys, err := shoots.BySeed.Keys(ctx, g.Garden, string(site.Name))
		return site.Keys(keys...), err
	}
	onSite := func(subscribe func(context.Context, func(object.Key))) shootWatch {
		return kit.Func(func(ctx context.Context, enqueue func(shootKey)) {
			subscribe(ctx, func(key object.Key) { enqueue(shootKey{Seed: site.Name, Key: key}) })
		})
	}
	return []shootWatch{
		kit.Map(g.Garden.Cache(), &gardenv1beta1.Shoot{}, itself, filter.Updates(needsPass)),
		kit.Background(kit.Map(g.Garden.Cache(), &gardenv1beta1.Seed{}, hosted,
			seeds.Is(site), filter.NoCreations[*gardenv1beta1.Seed](), filter.Updates(seeds.Edited))),
		onSite(site.Ports.ControlPlanes.Subscribe),
		onSite(backups.Backups.Subscribe),
		controller.AwaitCacheFor[shootKey](g.Garden, &gardenv1beta1.Project{}),
	}
}

func needsPass(before, after apiShoot) bool {
	was, is := shoots.StatusOf(before.Status).Operation, shoots.StatusOf(after.Status).Operation
	return shoots.Edited(before, after) || was.Type != is.Type || was.State != is.State
}

// seriesKey names a series in a Seed's store or, without an owner, the whole store.
type seriesKey struct {
	seed  seed.Name
	owner backup.Owner
}

func (k seriesKey) String() string {
	if k.owner == (backup.Owner{}) {
		return "the store for backups"
	}
	return fmt.Sprintf("the backups of %s", k.owner)
}

func addTidying(g *controller.Group, s controller.Settings, backups *service.Backups) (err error) {
	var tidying *kit.Controller[seriesKey]
	spec := controller.Spec[seriesKey]{
		Settings: s,
		Pass: func(ctx context.Context, k seriesKey) (time.Duration, error) {
			if k.owner != (backup.Owner{}) {
				return backups.Tidy(ctx, k.seed, k.owner)
			}
			return backups.Sweep(ctx, k.seed, func(owner backup.Owner) { tidying.Enqueue(seriesKey{k.seed, owner}) })
		},
		Subjects: controller.Subjects[seriesKey]{
			Kinds: []object.Kind{object.Seed},
			Of:    func(_ context.Context, k seriesKey) object.Ref { return seeds.Ref(k.seed) },
		},
	}
	tidying, err = controller.AddOnSeeds(g, spec, func(site controller.Site) []kit.Watch[seriesKey] {
		wholeStore := func(context.Context, *gardenv1beta1.Seed) ([]seriesKey, error) {
			return []seriesKey{{seed: site.Name}}, nil
		}
		series := func(_ context.Context, s apiShoot) ([]seriesKey, error) {
			return []seriesKey{{site.Name, backup.Owner{Key: convert.Key(s), UID: object.UID(s.UID)}}}, nil
		}
		return []kit.Watch[seriesKey]{
			kit.Map(g.Garden.Cache(), &gardenv1beta1.Seed{}, wholeStore, seeds.Is(site), filter.Updates(seeds.Edited)),
			kit.Map(g.Garden.Cache(), &gardenv1beta1.Shoot{}, series, shoots.HostedOn(site), filter.OnlyDeletions[apiShoot]()),
		}
	})
	return err
}
