package fake

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/ports"
)

// PutBackupEntry creates or edits a BackupEntry.
func (g *Garden) PutBackupEntry(key object.Key) {
	defer g.lock()()
	g.live.backups[key] = g.put(g.live.backups[key], key)
}

// PutResourceQuota sets a ResourceQuota's labels, annotations and limits.
func (g *Garden) PutResourceQuota(q project.ResourceQuota) {
	defer g.lock()()
	stored := g.live.quotas[q.Key]
	q.Meta, q.Owner = g.put(stored.Meta, q.Key), stored.Owner
	g.live.quotas[q.Key] = q
}

// ResourceQuota returns a ResourceQuota as it is now.
func (g *Garden) ResourceQuota(key object.Key) project.ResourceQuota {
	defer g.lock()()
	return g.live.quotas[key]
}

func (g projects) Usage(_ context.Context, name string, fresh ports.Freshness) (project.Usage, error) {
	defer g.lock()()
	s := g.view(fresh)
	p := s.projects[named(name)]
	if p.Namespace == "" {
		return project.Usage{Project: p}, nil
	}
	shoots := object.Refs(object.Shoot, keysIn(s.shoots, p.Namespace))
	backups := object.Refs(object.BackupEntry, keysIn(s.backups, p.Namespace))
	usage := project.Usage{
		Project:   p,
		Namespace: s.namespaces[named(p.Namespace)],
		Residents: slices.Concat(shoots, backups),
	}
	if !p.Staleness.AutoDelete.IsZero() {
		usage.Announced = g.announced[p.UID]
	}
	for _, b := range s.bindingsTo(slices.Collect(maps.Keys(s.targets))...) {
		users := s.usersOf(b)
		for _, target := range b.Targets() {
			if target.Key.Namespace == p.Namespace && len(users) > 0 {
				usage.Loans = append(usage.Loans, project.Loan{Target: s.target(target), Shoots: users})
			}
		}
	}
	return usage, nil
}

// Sizing reads only limits that are plain numbers.
func (g projects) Sizing(_ context.Context, key object.Key) (project.Sizing, error) {
	defer g.lock()()
	s := g.view(ports.Cached)
	q := s.quotas[key]
	sizing := project.Sizing{
		Quota:       q.Meta,
		Annotations: q.Annotations,
		Limits:      map[string]int64{},
		InProject:   s.projectOf(key.Namespace).Exists(),
		Shoots:      len(keysIn(s.shoots, key.Namespace)),
	}
	for resource, limit := range q.Hard {
		if count, err := strconv.ParseInt(string(limit), 10, 64); err == nil {
			sizing.Limits[resource] = count
		}
	}
	return sizing, nil
}

func (g projects) putQuota(q project.ResourceQuota) error {
	stored := g.live.quotas[q.Key]
	if stored.Exists() || q.Exists() {
		if err := unchanged(stored.Meta, q.Meta); err != nil {
			return err
		}
	}
	q.Meta = g.put(stored.Meta, q.Key)
	g.live.quotas[q.Key] = q
	return nil
}

func (g projects) resize(c project.Resize) error {
	q := g.live.quotas[c.Quota.Key]
	q.Meta, q.Annotations, q.Hard = c.Quota, copyOf(q.Annotations), copyOf(q.Hard)
	maps.Copy(q.Annotations, c.Annotations)
	for resource, limit := range c.Limits {
		q.Hard[resource] = project.Quantity(strconv.FormatInt(limit, 10))
	}
	return g.putQuota(q)
}
