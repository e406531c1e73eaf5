package apiserver

import "github.com/gardener/gardener/pkg/apis/core"

var backupEntries = row[*core.BackupEntry]{
	plural: "backupentries", shortNames: []string{"bec"}, versions: inCore, namespaced: true,
	about: "A BackupEntry is one Shoot's share of a BackupBucket. Espalier only stores it.",
	fields: map[string]func(*core.BackupEntry) string{
		core.BackupEntrySeedName:          func(e *core.BackupEntry) string { return value(e.Spec.SeedName) },
		core.BackupEntryBucketName:        func(e *core.BackupEntry) string { return e.Spec.BucketName },
		core.BackupEntryShootRefName:      func(e *core.BackupEntry) string { return value(e.Spec.ShootRef).Name },
		core.BackupEntryShootRefNamespace: func(e *core.BackupEntry) string { return value(e.Spec.ShootRef).Namespace },
	},
	columns: []column[*core.BackupEntry]{
		{name: "Bucket", cell: func(e *core.BackupEntry) string { return e.Spec.BucketName }},
		{name: "Seed", cell: func(e *core.BackupEntry) string { return value(e.Spec.SeedName) }},
		{name: "Last Operation", cell: func(e *core.BackupEntry) string {
			return operationCell(e.Status.LastOperation)
		}},
	},
}
