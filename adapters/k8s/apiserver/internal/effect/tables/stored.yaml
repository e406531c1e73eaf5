# The kinds that Espalier stores without doing what they ask for.
BackupBucket:
  spec:
    about: The bucket, and the Seed that is to look after it.
    warning: Espalier only stores a BackupBucket; it creates no bucket and takes no backups

BackupBucketSpec:
  provider: The provider of the object store.
  seedName: The Seed on which the provider's extension is installed.

BackupBucketProvider:
  type: The type of BackupBucket whose extension is installed. It gets no object.

BackupEntry:
  spec:
    about: The bucket that the entry is part of. While a Project has an entry, it does not become stale.
    warning: Espalier only stores a BackupEntry; it takes no backups

BackupEntrySpec:
  bucketName: The BackupBucket, whose provider's extension is installed. It gets no object.
  seedName: The Seed on which that extension is installed.

ShootState:
  spec:
    about: The state that another Seed would restore.
    warning: Espalier only stores a ShootState; it moves no control plane to another Seed
