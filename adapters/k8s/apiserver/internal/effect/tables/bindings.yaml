SecretBinding:
  provider: The providers that the Secret is for.
  quotas: The Quotas for the Shoots that use the binding, by name and namespace. They cannot go away while it exists.
  secretRef: The Secret, which you must be allowed to read. Its namespace is the binding's unless you give another.

SecretBindingProvider:
  type: One provider, or several with commas between them. Only their Shoots can use the binding.

CredentialsBinding:
  credentialsRef: The Secret, InternalSecret or WorkloadIdentity, which you must be allowed to read. Its namespace is
    the binding's unless you give another.
  provider: The provider that the credentials are for.
  quotas: The Quotas for the Shoots that use the binding, by name and namespace. They cannot go away while it exists.

CredentialsBindingProvider:
  type: Only Shoots of this provider can use the binding.
