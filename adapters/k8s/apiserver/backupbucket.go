package apiserver

import "github.com/gardener/gardener/pkg/apis/core"

var backupBuckets = row[*core.BackupBucket]{
	plural: "backupbuckets", shortNames: []string{"bbc"}, versions: inCore,
	about: "A BackupBucket is an object store for the backups of a Seed's Shoots. Espalier only stores it.",
	fields: map[string]func(*core.BackupBucket) string{
		core.BackupBucketSeedName:          func(b *core.BackupBucket) string { return value(b.Spec.SeedName) },
		core.BackupBucketShootRefName:      func(b *core.BackupBucket) string { return value(b.Spec.ShootRef).Name },
		core.BackupBucketShootRefNamespace: func(b *core.BackupBucket) string { return value(b.Spec.ShootRef).Namespace },
	},
	columns: []column[*core.BackupBucket]{
		{name: "Provider", cell: func(b *core.BackupBucket) string { return b.Spec.Provider.Type }},
		{name: "Seed", cell: func(b *core.BackupBucket) string { return value(b.Spec.SeedName) }},
		{name: "Last Operation", cell: func(b *core.BackupBucket) string {
			return operationCell(b.Status.LastOperation)
		}},
	},
}
