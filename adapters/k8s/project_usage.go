package k8s

import (
	"context"
	"slices"
	"strings"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/ports"
)

func (g projects) Usage(ctx context.Context, name string, fresh ports.Freshness) (project.Usage, error) {
	stored, namespace := &gardenv1beta1.Project{}, &corev1.Namespace{}
	err := g.get(ctx, fresh, client.ObjectKey{Name: name}, stored)
	usage := project.Usage{Project: projectOf(stored)}
	if err != nil || usage.Project.Namespace == "" {
		return usage, err
	}
	if err := g.get(ctx, fresh, client.ObjectKey{Name: usage.Project.Namespace}, namespace); err != nil {
		return usage, err
	}
	usage.Namespace = namespaceOf(namespace)
	if usage.Residents, err = g.residents(ctx, fresh, usage.Project.Namespace); err != nil {
		return usage, err
	}
	if !usage.Project.Staleness.AutoDelete.IsZero() {
		if usage.Announced, err = g.announced(ctx, name); err != nil {
			return usage, err
		}
	}
	usage.Loans, err = g.loans(ctx, fresh, usage.Project.Namespace)
	return usage, err
}

// announced returns Espalier's last write to the Project's status, unless somebody else has set the date in it.
// Only the managed fields record that, and the cache drops them.
func (g projects) announced(ctx context.Context, name string) (time.Time, error) {
	stored := &gardenv1beta1.Project{}
	if err := g.get(ctx, ports.Live, client.ObjectKey{Name: name}, stored); err != nil {
		return time.Time{}, err
	}
	for _, entry := range stored.ManagedFields {
		if entry.Manager != fieldOwner || entry.FieldsV1 == nil {
			continue
		}
		if strings.Contains(entry.FieldsV1.GetRawString(), `"f:staleAutoDeleteTimestamp"`) {
			return timeOf(entry.Time), nil
		}
	}
	return time.Time{}, nil
}

func (g projects) residents(ctx context.Context, fresh ports.Freshness, namespace string) ([]object.Ref, error) {
	shoots, err := g.shootsIn(ctx, fresh, namespace)
	if err != nil {
		return nil, err
	}
	backups, err := listAs[*metav1.PartialObjectMetadata](ctx, g.reader(fresh), metadataListOf(gvkOf(object.BackupEntry)), client.InNamespace(namespace))
	return slices.Concat(object.Refs(object.Shoot, shoots), object.Refs(object.BackupEntry, keysOf(backups))), err
}

func (g projects) loans(ctx context.Context, fresh ports.Freshness, namespace string) ([]project.Loan, error) {
	borrowers, err := g.bindingsBy(ctx, fresh, "", namespace)
	if err != nil {
		return nil, err
	}
	var loans []project.Loan
	for _, b := range borrowers {
		shoots, err := g.usersOf(ctx, fresh, b)
		if err != nil {
			return nil, err
		}
		for _, ref := range b.Targets() {
			if ref.Key.Namespace != namespace || len(shoots) == 0 {
				continue
			}
			target, err := g.target(ctx, fresh, ref)
			if err != nil {
				return nil, err
			}
			loans = append(loans, project.Loan{Target: target, Shoots: shoots})
		}
	}
	return loans, nil
}

func (g projects) setStaleness(ctx context.Context, c project.SetStaleness) error {
	with := func(since, autoDelete time.Time) client.Object {
		return &gardenv1beta1.Project{Status: gardenv1beta1.ProjectStatus{StaleSinceTimestamp: apiTime(since), StaleAutoDeleteTimestamp: apiTime(autoDelete)}}
	}
	// Starting from other values makes the patch set or clear both.
	never := time.Unix(1, 0)
	return g.write(ctx, edit{of: c.Project, subresource: "status", from: with(never, never), to: with(c.Staleness.Since, c.Staleness.AutoDelete)})
}

// deleteProject chains its two writes by revision, so that any other write in between stops it.
func (g projects) deleteProject(ctx context.Context, c project.Delete) error {
	confirmed := &gardenv1beta1.Project{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{
		constants.ConfirmationDeletion: "true", constants.GardenerTimestamp: c.At.UTC().Format(time.RFC3339Nano),
	}}}
	if err := g.write(ctx, edit{of: c.Project, from: &gardenv1beta1.Project{}, to: confirmed}); err != nil {
		return err
	}
	return asConflict(g.cached.Delete(ctx, confirmed, exactly(metaOf(confirmed))))
}
