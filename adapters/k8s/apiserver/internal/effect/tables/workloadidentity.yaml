WorkloadIdentity:
  spec:
    about: The outside system that is to trust the identity.
    warning: Espalier issues no tokens, so extensions get only targetSystem.providerConfig

WorkloadIdentitySpec:
  targetSystem: The outside system, and how to present the identity to it.

TargetSystem:
  providerConfig: Extensions get it under the key config of the Secret with the credentials.
  type: The provider. A CredentialsBinding to the identity must be for the same one.
