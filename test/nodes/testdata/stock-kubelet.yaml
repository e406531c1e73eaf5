apiVersion: v1
kind: Secret
metadata: {name: bootstrap-token-stock1, namespace: kube-system}
type: bootstrap.kubernetes.io/token
stringData:
  token-id: stock1
  token-secret: 0123456789abcdef
  usage-bootstrap-authentication: "true"
  auth-extra-groups: system:bootstrappers:node:stock
---
apiVersion: v1
kind: ConfigMap
metadata: {name: stock}
data:
  bootstrap.kubeconfig: |
    current-context: stock
    contexts: [{name: stock, context: {cluster: stock, user: stock}}]
    users: [{name: stock, user: {token: stock1.0123456789abcdef}}]
    clusters:
    - name: stock
      cluster:
        server: https://kubernetes.default
        certificate-authority: /var/run/secrets/kubernetes.io/serviceaccount/ca.crt
  kubelet.yaml: |
    apiVersion: kubelet.config.k8s.io/v1beta1
    kind: KubeletConfiguration
    featureGates: {KubeletInUserNamespace: true}
    cgroupsPerQOS: false
    enforceNodeAllocatable: []
    failCgroupV1: false
    failSwapOn: false
    makeIPTablesUtilChains: false
    registerWithTaints: [{key: stock, effect: NoSchedule}]
  10-loopback.conflist: |
    {"cniVersion": "0.4.0", "name": "loopback", "plugins": [{"type": "loopback"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: stock}
spec:
  containers:
  - name: kubelet
    image: kubelet:1
    securityContext: {privileged: true}
    command:
    - sh
    - -c
    - |
      /node/containerd &
      exec kubelet --config /etc/cni/net.d/kubelet.yaml --kubeconfig /var/lib/kubeconfig \
        --bootstrap-kubeconfig /etc/cni/net.d/bootstrap.kubeconfig
    volumeMounts:
    - {name: config, mountPath: /etc/cni/net.d}
    - {name: state, mountPath: /var/lib}
    - {name: containerd, mountPath: /node/containerd}
    - {name: lib, mountPath: /lib}
    - {name: lib64, mountPath: /lib64}
  volumes:
  - {name: config, configMap: {name: stock}}
  - {name: state, emptyDir: {}}
  - {name: containerd, hostPath: {path: /opt/espalier/bin/espalier-node}}
  - {name: lib, hostPath: {path: /lib}}
  - {name: lib64, hostPath: {path: /lib64}}
