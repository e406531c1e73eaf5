package projects

import (
	"context"
	"slices"
	"strings"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/ports"
)

// Usage gathers the facts from which domain/project decides whether a Project is stale.
func (p port) Usage(ctx context.Context, name string, fresh ports.Freshness) (project.Usage, error) {
	stored := &gardenv1beta1.Project{}
	err := p.garden.Get(ctx, fresh, client.ObjectKey{Name: name}, stored)
	usage := project.Usage{Project: FromAPI(stored)}
	namespace := usage.Project.Namespace
	if err != nil || namespace == "" {
		return usage, err
	}
	if usage.Namespace, err = p.namespace(ctx, fresh, namespace); err != nil {
		return usage, err
	}
	if usage.Residents, err = p.shootsAndBackupEntries(ctx, fresh, namespace); err != nil {
		return usage, err
	}
	if !usage.Project.Staleness.AutoDelete.IsZero() {
		if usage.Announced, err = p.deletionAnnounced(ctx, name); err != nil {
			return usage, err
		}
	}
	usage.Loans, err = p.credentialsInUse(ctx, fresh, namespace)
	return usage, err
}

// deletionAnnounced returns the time of Espalier's last write to the Project's status, or the zero time if somebody
// else has set the date of deletion. It reads live, because only the managed fields record that, and the cache drops
// them.
func (p port) deletionAnnounced(ctx context.Context, name string) (time.Time, error) {
	stored := &gardenv1beta1.Project{}
	if err := p.garden.Get(ctx, ports.Live, client.ObjectKey{Name: name}, stored); err != nil {
		return time.Time{}, err
	}
	for _, entry := range stored.ManagedFields {
		if entry.Manager != kube.FieldOwner || entry.FieldsV1 == nil {
			continue
		}
		if strings.Contains(entry.FieldsV1.GetRawString(), `"f:staleAutoDeleteTimestamp"`) {
			return convert.Time(entry.Time), nil
		}
	}
	return time.Time{}, nil
}

func (p port) shootsAndBackupEntries(
	ctx context.Context, fresh ports.Freshness, namespace string,
) ([]object.Ref, error) {
	shoots, err := p.shootsIn(ctx, fresh, namespace)
	if err != nil {
		return nil, err
	}
	blank := kube.MetadataList(object.BackupEntry)
	entries, err := kube.ListKeys(ctx, p.garden.Reader(fresh), blank, client.InNamespace(namespace))
	return slices.Concat(object.Refs(object.Shoot, shoots), object.Refs(object.BackupEntry, entries)), err
}

// credentialsInUse returns the credentials and Quotas in a namespace that Shoots, of any Project, use.
func (p port) credentialsInUse(ctx context.Context, fresh ports.Freshness, namespace string) ([]project.Loan, error) {
	bound, err := p.bindings.WithTargetsIn(ctx, fresh, namespace)
	if err != nil {
		return nil, err
	}
	var loans []project.Loan
	for _, b := range bound {
		shoots, err := p.bindings.Shoots(ctx, fresh, b)
		if err != nil {
			return nil, err
		}
		for _, ref := range b.Targets() {
			if ref.Key.Namespace != namespace || len(shoots) == 0 {
				continue
			}
			target, err := p.bindings.Target(ctx, fresh, ref)
			if err != nil {
				return nil, err
			}
			loans = append(loans, project.Loan{Target: target, Shoots: shoots})
		}
	}
	return loans, nil
}

func (p port) setStaleness(ctx context.Context, c project.SetStaleness) error {
	with := func(since, autoDelete time.Time) client.Object {
		return &gardenv1beta1.Project{Status: gardenv1beta1.ProjectStatus{
			StaleSinceTimestamp:      convert.APITime(since),
			StaleAutoDeleteTimestamp: convert.APITime(autoDelete),
		}}
	}
	// The patch starts from a dummy time, so that it always sets or clears both fields.
	other := time.Unix(1, 0)
	to := with(c.Staleness.Since, c.Staleness.AutoDelete)
	return p.garden.WriteStatus(ctx, kube.Edit{Of: c.Project, From: with(other, other), To: to})
}

// deleteProject confirms the deletion and then deletes. Each write names the revision before it, so that any other
// write in between stops the deletion.
func (p port) deleteProject(ctx context.Context, c project.Delete) error {
	confirmed := &gardenv1beta1.Project{}
	confirmed.Annotations = map[string]string{
		constants.ConfirmationDeletion: "true",
		constants.GardenerTimestamp:    c.At.UTC().Format(time.RFC3339Nano),
	}
	if err := p.garden.Write(ctx, kube.Edit{Of: c.Project, From: &gardenv1beta1.Project{}, To: confirmed}); err != nil {
		return err
	}
	return kube.DeleteAsSeen(ctx, p.garden.Cached, confirmed, convert.Meta(confirmed))
}
