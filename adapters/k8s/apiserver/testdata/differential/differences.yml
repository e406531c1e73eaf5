# Each topic is a row in docs/gardener.md. Its patterns match the lines that the test would otherwise fail with.
- topic: A type that no extension is registered for
  requests:
  - '^seed \w+ spec\.(backup\.provider|dns\.provider\.type|provider\.type) unknown: only Gardener refuses'
  - '^\S+ \w+ spec\.(networking|extensions\[0\]|dns\.providers\[0\])\.type unknown: only Gardener refuses'
- topic: An edit that leaves out the Kubernetes version
  requests:
  - '^shoot-\w+ update spec\.kubernetes(\.version)? (emptied|removed): only Gardener (refuses|changes .*version=)'
- topic: "`cloudProfileName`"
  requests:
  - '^shoot-\w+ update spec\.cloudProfile removed: only Gardener refuses'
  - '^shoot-deprecated update spec\.cloudProfileName \w+: only Espalier refuses it: .* spec\.cloudProfile\.name'
- topic: An edit that the defaults undo
  requests:
  - '^shoot-\w+ update spec\.cloudProfile(Name|\.kind) \w+: only Gardener changes \[metadata.generation=2\]'
- topic: A Seed's `dns`, `ingress` and `networks`
  requests:
  - '^seed create spec\.(dns|ingress|networks) (emptied|removed): only Gardener refuses'
- topic: A range of Services
  requests:
  - 'services tiny: only Espalier refuses it: .* must hold at least 8 addresses'
- topic: A region that cannot be a label
  requests:
  - '^seed \w+ spec\.provider\.region \w+: only Gardener changes \[metadata.labels.seed.gardener.cloud/region='
- topic: Expired versions in a new profile
  requests:
  - '^(namespaced)?cloudprofile create \S+\.expirationDate past: only Gardener changes'
- topic: The audit policy's ConfigMap
  requests:
  - 'auditPolicy\.configMapRef\.name unknown: only Espalier refuses it: .* Not found'
- topic: The feature gate `ContextualLogging`
  requests:
  - 'featureGates\.ContextualLogging flipped: only Gardener refuses'
- topic: A Shoot's `spec.seedName`
  requests:
  - '^shoot-\w+ create spec\.seedName unknown: only Gardener refuses'
- topic: An access restriction that is listed twice
  requests:
  - '^shoot-full create spec\.accessRestrictions\[0\] duplicated: only Gardener refuses'
- topic: The annotation `gardener.cloud/created-by`
  requests:
  - '^shoot-full update metadata\.annotations removed: only Gardener changes \[\], .*created-by'
- topic: Hibernating while `encryptionConfig` is not yet applied
  requests:
  - '^shoot-full update spec\.hibernation\.enabled flipped: only Gardener refuses'
