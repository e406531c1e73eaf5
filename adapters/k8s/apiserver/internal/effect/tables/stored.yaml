# The kinds that Espalier stores without doing what they ask for.
BackupBucket:
  spec:
    about: The bucket, and the Seed that is to look after it.
    warning: Espalier only stores a BackupBucket; it creates no bucket, and backs up to the store of a Seed

BackupBucketSpec:
  provider: The provider of the object store.
  seedName: The Seed on which the provider's extension is installed.

BackupBucketProvider:
  type: The type of BackupBucket whose extension is installed. It gets no object.

BackupEntry:
  spec:
    about: The bucket that the entry is part of. While a Project has an entry, it does not become stale.
    warning: Espalier only stores a BackupEntry; a ShootBackup shows the backups that it takes

BackupEntrySpec:
  bucketName: The BackupBucket, whose provider's extension is installed. It gets no object.
  seedName: The Seed on which that extension is installed.
