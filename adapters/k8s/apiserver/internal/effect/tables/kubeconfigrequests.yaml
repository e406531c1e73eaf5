AdminKubeconfigRequest: &request
  spec: What you ask for.
  status: The answer, which is not stored.
ViewerKubeconfigRequest: *request

AdminKubeconfigRequestSpec: &spec
  expirationSeconds: How long the kubeconfig is to be valid. It must be at least 10 minutes, and is cut to 24 hours.
ViewerKubeconfigRequestSpec: *spec

AdminKubeconfigRequestStatus: &status
  expirationTimestamp: When the kubeconfig expires. It cannot be revoked before.
  kubeconfig: The kubeconfig, in base64.
ViewerKubeconfigRequestStatus: *status
