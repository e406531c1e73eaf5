format: 1
images:
  etcd: registry.k8s.io/etcd:3.7.0-0
  kube-apiserver: registry.k8s.io/kube-apiserver:v1.36.1
  kube-controller-manager: registry.k8s.io/kube-controller-manager:v1.36.1
kubernetesVersion: 1.36.1
names:
- api.example.com
settings:
  runtimeConfig:
    batch/v1: false
shoot:
  name: ""
  namespace: ""
  uid: "1"
---
metadata:
  labels:
    espalier.dev/control-plane: etcd
  name: etcd-main
  namespace: shoot--dev--demo
spec:
  ingress:
  - from:
    - podSelector:
        matchLabels:
          espalier.dev/control-plane: kube-apiserver
    ports:
    - port: 2379
      protocol: TCP
  podSelector:
    matchLabels:
      espalier.dev/control-plane: etcd
  policyTypes:
  - Ingress
  - Egress
---
metadata:
  labels:
    app: etcd-statefulset
    espalier.dev/control-plane: etcd
    gardener.cloud/role: controlplane
    role: main
  name: etcd-main-client
  namespace: shoot--dev--demo
spec:
  ports:
  - name: etcd
    port: 2379
    protocol: TCP
    targetPort: 2379
  selector:
    espalier.dev/control-plane: etcd
status:
  loadBalancer: {}
---
metadata:
  labels:
    espalier.dev/control-plane: kube-apiserver
  name: kube-apiserver
  namespace: shoot--dev--demo
spec:
  egress:
  - ports:
    - port: 53
      protocol: UDP
    - port: 53
      protocol: TCP
  - ports:
    - port: 5353
      protocol: UDP
    - port: 5353
      protocol: TCP
    - port: 8053
      protocol: UDP
    - port: 8053
      protocol: TCP
    to:
    - namespaceSelector:
        matchExpressions:
        - key: gardener.cloud/role
          operator: NotIn
          values:
          - shoot
  - ports:
    - port: 2379
      protocol: TCP
    to:
    - podSelector:
        matchLabels:
          espalier.dev/control-plane: etcd
  - to:
    - namespaceSelector:
        matchExpressions:
        - key: gardener.cloud/role
          operator: In
          values:
          - extension
    - ipBlock:
        cidr: 0.0.0.0/0
        except:
        - 10.0.0.0/8
        - 100.64.0.0/10
        - 169.254.0.0/16
        - 172.16.0.0/12
        - 192.168.0.0/16
  ingress:
  - from:
    - podSelector: {}
    - namespaceSelector:
        matchExpressions:
        - key: gardener.cloud/role
          operator: NotIn
          values:
          - shoot
    ports:
    - port: 6443
      protocol: TCP
  podSelector:
    matchLabels:
      espalier.dev/control-plane: kube-apiserver
  policyTypes:
  - Ingress
  - Egress
---
metadata:
  labels:
    app: kubernetes
    espalier.dev/control-plane: kube-apiserver
    gardener.cloud/role: controlplane
    role: apiserver
  name: kube-apiserver
  namespace: shoot--dev--demo
spec:
  ports:
  - name: kube-apiserver
    port: 443
    protocol: TCP
    targetPort: 6443
  selector:
    espalier.dev/control-plane: kube-apiserver
  type: ClusterIP
status:
  loadBalancer: {}
---
metadata:
  labels:
    espalier.dev/control-plane: kube-controller-manager
  name: kube-controller-manager
  namespace: shoot--dev--demo
spec:
  egress:
  - ports:
    - port: 53
      protocol: UDP
    - port: 53
      protocol: TCP
  - ports:
    - port: 5353
      protocol: UDP
    - port: 5353
      protocol: TCP
    - port: 8053
      protocol: UDP
    - port: 8053
      protocol: TCP
    to:
    - namespaceSelector:
        matchExpressions:
        - key: gardener.cloud/role
          operator: NotIn
          values:
          - shoot
  - ports:
    - port: 6443
      protocol: TCP
    to:
    - podSelector:
        matchLabels:
          espalier.dev/control-plane: kube-apiserver
  podSelector:
    matchLabels:
      espalier.dev/control-plane: kube-controller-manager
  policyTypes:
  - Ingress
  - Egress
---
metadata:
  labels:
    espalier.dev/control-plane: etcd
  name: main-etcd-etcd-main-0
  namespace: shoot--dev--demo
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 10Gi
status: {}
---
metadata:
  annotations:
    espalier.dev/record: 12d18c08c507da98
  labels:
    app: etcd-statefulset
    espalier.dev/control-plane: etcd
    gardener.cloud/role: controlplane
    role: main
  name: etcd-main
  namespace: shoot--dev--demo
spec:
  podManagementPolicy: Parallel
  replicas: 1
  selector:
    matchLabels:
      espalier.dev/control-plane: etcd
  serviceName: etcd-main-client
  template:
    metadata:
      annotations:
        espalier.dev/digest: a4c5a2c7ccef4ac8
      labels:
        app: etcd-statefulset
        espalier.dev/control-plane: etcd
        gardener.cloud/role: controlplane
        role: main
    spec:
      automountServiceAccountToken: false
      containers:
      - args:
        - --advertise-client-urls=https://etcd-main-client.shoot--dev--demo.svc:2379
        - --cert-file=pki/etcd-server.crt
        - --client-cert-auth=true
        - --data-dir=etcd
        - --enable-grpc-gateway=false
        - --key-file=pki/etcd-server.key
        - --listen-client-urls=https://0.0.0.0:2379
        - --listen-metrics-urls=http://0.0.0.0:2381
        - --listen-peer-urls=https://127.0.0.1:0
        - --log-level=warn
        - --peer-cert-file=pki/etcd-server.crt
        - --peer-client-cert-auth=true
        - --peer-key-file=pki/etcd-server.key
        - --peer-trusted-ca-file=pki/ca-etcd.crt
        - --trusted-ca-file=pki/ca-etcd.crt
        command:
        - /usr/local/bin/etcd
        image: registry.k8s.io/etcd:3.7.0-0
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /livez
            port: 2381
            scheme: HTTP
          periodSeconds: 10
          timeoutSeconds: 10
        name: etcd
        ports:
        - containerPort: 2379
          name: https
          protocol: TCP
        readinessProbe:
          failureThreshold: 3
          httpGet:
            path: /readyz
            port: 2381
            scheme: HTTP
          periodSeconds: 5
          timeoutSeconds: 10
        resources:
          requests:
            cpu: 30m
            memory: 100Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        startupProbe:
          failureThreshold: 600
          httpGet:
            path: /readyz
            port: 2381
            scheme: HTTP
          periodSeconds: 1
          timeoutSeconds: 10
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /srv/pki
          name: pki
          readOnly: true
        - mountPath: /srv/etcd
          name: etcd
        workingDir: /srv
      enableServiceLinks: false
      priorityClassName: gardener-system-500
      securityContext:
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      volumes:
      - name: pki
        secret:
          defaultMode: 288
          items:
          - key: ca-etcd.crt
            path: ca-etcd.crt
          - key: etcd-server.crt
            path: etcd-server.crt
          - key: etcd-server.key
            path: etcd-server.key
          secretName: control-plane
      - name: etcd
        persistentVolumeClaim:
          claimName: main-etcd-etcd-main-0
  updateStrategy: {}
status:
  availableReplicas: 0
  replicas: 0
---
metadata:
  annotations:
    espalier.dev/record: 12d18c08c507da98
  labels:
    app: kubernetes
    espalier.dev/control-plane: kube-apiserver
    gardener.cloud/role: controlplane
    role: apiserver
  name: kube-apiserver
  namespace: shoot--dev--demo
spec:
  replicas: 1
  revisionHistoryLimit: 1
  selector:
    matchLabels:
      espalier.dev/control-plane: kube-apiserver
  strategy: {}
  template:
    metadata:
      annotations:
        espalier.dev/digest: e41816dfa8b831d2
      labels:
        app: kubernetes
        espalier.dev/control-plane: kube-apiserver
        gardener.cloud/role: controlplane
        role: apiserver
    spec:
      automountServiceAccountToken: false
      containers:
      - args:
        - --admission-control-config-file=pki/admission.json
        - --advertise-address=10.96.0.9
        - --allow-privileged=true
        - --authentication-config=pki/authentication.yaml
        - --authorization-mode=RBAC
        - --bind-address=0.0.0.0
        - --client-ca-file=pki/ca-client.crt
        - --encryption-provider-config=pki/encryption.yaml
        - --endpoint-reconciler-type=none
        - --etcd-cafile=pki/ca-etcd.crt
        - --etcd-certfile=pki/etcd-client.crt
        - --etcd-keyfile=pki/etcd-client.key
        - --etcd-servers=https://etcd-main-client.shoot--dev--demo.svc:2379
        - --external-hostname=kube-apiserver.shoot--dev--demo.svc:443
        - --profiling=false
        - --proxy-client-cert-file=pki/front-proxy.crt
        - --proxy-client-key-file=pki/front-proxy.key
        - --requestheader-allowed-names=front-proxy
        - --requestheader-client-ca-file=pki/ca-front-proxy.crt
        - --requestheader-extra-headers-prefix=X-Remote-Extra-
        - --requestheader-group-headers=X-Remote-Group
        - --requestheader-username-headers=X-Remote-User
        - --runtime-config=batch/v1=false
        - --secure-port=6443
        - --service-account-issuer=https://kubernetes.default.svc
        - --service-account-key-file=pki/service-account.key
        - --service-account-signing-key-file=pki/service-account.key
        - --service-cluster-ip-range=10.96.0.0/16
        - --shutdown-delay-duration=3s
        - --shutdown-watch-termination-grace-period=1s
        - --tls-cert-file=pki/kube-apiserver.crt
        - --tls-private-key-file=pki/kube-apiserver.key
        command:
        - /usr/local/bin/kube-apiserver
        image: registry.k8s.io/kube-apiserver:v1.36.1
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /livez?exclude=etcd
            port: 6443
            scheme: HTTPS
          periodSeconds: 10
          timeoutSeconds: 10
        name: kube-apiserver
        ports:
        - containerPort: 6443
          name: https
          protocol: TCP
        readinessProbe:
          failureThreshold: 3
          httpGet:
            path: /readyz
            port: 6443
            scheme: HTTPS
          periodSeconds: 5
          timeoutSeconds: 10
        resources:
          requests:
            cpu: 100m
            memory: 300Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            add:
            - NET_BIND_SERVICE
            drop:
            - ALL
          readOnlyRootFilesystem: true
        startupProbe:
          failureThreshold: 600
          httpGet:
            path: /readyz
            port: 6443
            scheme: HTTPS
          periodSeconds: 1
          timeoutSeconds: 10
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /srv/pki
          name: pki
          readOnly: true
        workingDir: /srv
      enableServiceLinks: false
      priorityClassName: gardener-system-500
      securityContext:
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      volumes:
      - name: pki
        secret:
          defaultMode: 288
          items:
          - key: admission.json
            path: admission.json
          - key: authentication.yaml
            path: authentication.yaml
          - key: ca-client.crt
            path: ca-client.crt
          - key: ca-etcd.crt
            path: ca-etcd.crt
          - key: ca-front-proxy.crt
            path: ca-front-proxy.crt
          - key: encryption.yaml
            path: encryption.yaml
          - key: etcd-client.crt
            path: etcd-client.crt
          - key: etcd-client.key
            path: etcd-client.key
          - key: front-proxy.crt
            path: front-proxy.crt
          - key: front-proxy.key
            path: front-proxy.key
          - key: kube-apiserver.crt
            path: kube-apiserver.crt
          - key: kube-apiserver.key
            path: kube-apiserver.key
          - key: service-account.key
            path: service-account.key
          secretName: control-plane
status: {}
---
metadata:
  annotations:
    espalier.dev/record: 12d18c08c507da98
  labels:
    app: kubernetes
    espalier.dev/control-plane: kube-controller-manager
    gardener.cloud/role: controlplane
    role: controller-manager
  name: kube-controller-manager
  namespace: shoot--dev--demo
spec:
  replicas: 1
  revisionHistoryLimit: 1
  selector:
    matchLabels:
      espalier.dev/control-plane: kube-controller-manager
  strategy:
    type: Recreate
  template:
    metadata:
      annotations:
        espalier.dev/digest: 884b9e46fe03a66d
      labels:
        app: kubernetes
        espalier.dev/control-plane: kube-controller-manager
        gardener.cloud/role: controlplane
        role: controller-manager
    spec:
      automountServiceAccountToken: false
      containers:
      - args:
        - --bind-address=0.0.0.0
        - --cluster-signing-duration=720h
        - --cluster-signing-kube-apiserver-client-cert-file=pki/ca-client-signer.crt
        - --cluster-signing-kube-apiserver-client-key-file=pki/ca-client.key
        - --cluster-signing-kubelet-client-cert-file=pki/ca-client-signer.crt
        - --cluster-signing-kubelet-client-key-file=pki/ca-client.key
        - --cluster-signing-kubelet-serving-cert-file=pki/ca-signer.crt
        - --cluster-signing-kubelet-serving-key-file=pki/ca.key
        - --controllers=clusterrole-aggregation-controller,garbage-collector-controller,namespace-controller,resourcequota-controller,root-ca-certificate-publisher-controller,serviceaccount-controller,serviceaccount-token-controller,validatingadmissionpolicy-status-controller,cronjob-controller,daemonset-controller,deployment-controller,job-controller,replicaset-controller,replicationcontroller-controller,statefulset-controller,ttl-after-finished-controller,disruption-controller,endpoints-controller,endpointslice-controller,pod-garbage-collector-controller,persistentvolume-protection-controller,persistentvolumeclaim-protection-controller,volumeattributesclass-protection-controller,certificatesigningrequest-signing-controller,certificatesigningrequest-cleaner-controller
        - --kube-api-burst=400
        - --kube-api-qps=200
        - --kubeconfig=pki/kube-controller-manager.kubeconfig
        - --leader-elect=false
        - --profiling=false
        - --root-ca-file=pki/ca.crt
        - --secure-port=10257
        - --service-account-private-key-file=pki/service-account.key
        - --tls-cert-file=pki/kube-controller-manager-server.crt
        - --tls-private-key-file=pki/kube-controller-manager-server.key
        - --use-service-account-credentials=true
        command:
        - /usr/local/bin/kube-controller-manager
        image: registry.k8s.io/kube-controller-manager:v1.36.1
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /healthz
            port: 10257
            scheme: HTTPS
          periodSeconds: 10
          timeoutSeconds: 10
        name: kube-controller-manager
        ports:
        - containerPort: 10257
          name: https
          protocol: TCP
        readinessProbe:
          failureThreshold: 3
          httpGet:
            path: /healthz
            port: 10257
            scheme: HTTPS
          periodSeconds: 5
          timeoutSeconds: 10
        resources:
          requests:
            cpu: 20m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        startupProbe:
          failureThreshold: 600
          httpGet:
            path: /healthz
            port: 10257
            scheme: HTTPS
          periodSeconds: 1
          timeoutSeconds: 10
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /srv/pki
          name: pki
          readOnly: true
        workingDir: /srv
      enableServiceLinks: false
      priorityClassName: gardener-system-300
      securityContext:
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      volumes:
      - name: pki
        secret:
          defaultMode: 288
          items:
          - key: ca-client-signer.crt
            path: ca-client-signer.crt
          - key: ca-client.key
            path: ca-client.key
          - key: ca-signer.crt
            path: ca-signer.crt
          - key: ca.crt
            path: ca.crt
          - key: ca.key
            path: ca.key
          - key: kube-controller-manager-server.crt
            path: kube-controller-manager-server.crt
          - key: kube-controller-manager-server.key
            path: kube-controller-manager-server.key
          - key: kube-controller-manager.crt
            path: kube-controller-manager.crt
          - key: kube-controller-manager.key
            path: kube-controller-manager.key
          - key: kube-controller-manager.kubeconfig
            path: kube-controller-manager.kubeconfig
          - key: service-account.key
            path: service-account.key
          secretName: control-plane
status: {}
