format: 1
images:
  etcd: registry.k8s.io/etcd:3.7.0-0
  konnectivity-server: registry.k8s.io/kas-network-proxy/proxy-server:v0.36.0
  kube-apiserver: registry.k8s.io/kube-apiserver:v1.36.1
  kube-controller-manager: registry.k8s.io/kube-controller-manager:v1.36.1
  kube-scheduler: registry.k8s.io/kube-scheduler:v1.36.1
kubernetesVersion: 1.36.1
names:
- api.example.com
nodes:
  enabled: true
  tunnel: true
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
    espalier.dev/control-plane: konnectivity-server
  name: konnectivity-server
  namespace: shoot--dev--demo
spec:
  ingress:
  - from:
    - podSelector:
        matchLabels:
          espalier.dev/control-plane: kube-apiserver
    ports:
    - port: 8131
      protocol: TCP
  - from:
    - podSelector: {}
    - namespaceSelector:
        matchExpressions:
        - key: gardener.cloud/role
          operator: NotIn
          values:
          - shoot
    ports:
    - port: 8132
      protocol: TCP
  podSelector:
    matchLabels:
      espalier.dev/control-plane: konnectivity-server
  policyTypes:
  - Ingress
  - Egress
---
metadata:
  labels:
    app: kubernetes
    espalier.dev/control-plane: konnectivity-server
    gardener.cloud/role: controlplane
    role: konnectivity-server
  name: konnectivity-server
  namespace: shoot--dev--demo
spec:
  ports:
  - name: konnectivity-server
    port: 8131
    protocol: TCP
    targetPort: 8131
  - name: nodes
    port: 8132
    protocol: TCP
    targetPort: 8132
  selector:
    espalier.dev/control-plane: konnectivity-server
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
  - ports:
    - port: 8131
      protocol: TCP
    to:
    - podSelector:
        matchLabels:
          espalier.dev/control-plane: konnectivity-server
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
    espalier.dev/control-plane: kube-scheduler
  name: kube-scheduler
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
      espalier.dev/control-plane: kube-scheduler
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
    espalier.dev/record: 49122a2bf28fd846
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
    espalier.dev/record: 49122a2bf28fd846
  labels:
    app: kubernetes
    espalier.dev/control-plane: konnectivity-server
    gardener.cloud/role: controlplane
    role: konnectivity-server
  name: konnectivity-server
  namespace: shoot--dev--demo
spec:
  replicas: 1
  revisionHistoryLimit: 1
  selector:
    matchLabels:
      espalier.dev/control-plane: konnectivity-server
  strategy:
    type: Recreate
  template:
    metadata:
      annotations:
        espalier.dev/digest: f748260df4867353
      labels:
        app: kubernetes
        espalier.dev/control-plane: konnectivity-server
        gardener.cloud/role: controlplane
        role: konnectivity-server
    spec:
      automountServiceAccountToken: false
      containers:
      - args:
        - --admin-bind-address=127.0.0.1
        - --admin-port=8133
        - --agent-bind-address=0.0.0.0
        - --agent-port=8132
        - --cluster-ca-cert=pki/ca.crt
        - --cluster-cert=pki/konnectivity-server.crt
        - --cluster-key=pki/konnectivity-server.key
        - --health-bind-address=0.0.0.0
        - --health-port=8134
        - --mode=http-connect
        - --server-bind-address=0.0.0.0
        - --server-ca-cert=pki/ca-front-proxy.crt
        - --server-cert=pki/konnectivity-server.crt
        - --server-key=pki/konnectivity-server.key
        - --server-port=8131
        command:
        - /proxy-server
        image: registry.k8s.io/kas-network-proxy/proxy-server:v0.36.0
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /healthz
            port: 8134
            scheme: HTTP
          periodSeconds: 10
          timeoutSeconds: 10
        name: konnectivity-server
        ports:
        - containerPort: 8131
          name: https
          protocol: TCP
        readinessProbe:
          failureThreshold: 3
          httpGet:
            path: /healthz
            port: 8134
            scheme: HTTP
          periodSeconds: 5
          timeoutSeconds: 10
        resources:
          requests:
            cpu: 10m
            memory: 32Mi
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
            port: 8134
            scheme: HTTP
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
          - key: ca-front-proxy.crt
            path: ca-front-proxy.crt
          - key: ca.crt
            path: ca.crt
          - key: konnectivity-server.crt
            path: konnectivity-server.crt
          - key: konnectivity-server.key
            path: konnectivity-server.key
          secretName: control-plane
status: {}
---
metadata:
  annotations:
    espalier.dev/record: 49122a2bf28fd846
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
        espalier.dev/digest: 934133d910b985ed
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
        - --authorization-mode=Node,RBAC
        - --bind-address=0.0.0.0
        - --client-ca-file=pki/ca-client.crt
        - --egress-selector-config-file=pki/egress-selector.yaml
        - --enable-admission-plugins=NodeRestriction
        - --enable-aggregator-routing=true
        - --enable-bootstrap-token-auth=true
        - --encryption-provider-config=pki/encryption.yaml
        - --endpoint-reconciler-type=none
        - --etcd-cafile=pki/ca-etcd.crt
        - --etcd-certfile=pki/etcd-client.crt
        - --etcd-keyfile=pki/etcd-client.key
        - --etcd-servers=https://etcd-main-client.shoot--dev--demo.svc:2379
        - --external-hostname=kube-apiserver.shoot--dev--demo.svc:443
        - --kubelet-certificate-authority=pki/ca.crt
        - --kubelet-client-certificate=pki/kube-apiserver-kubelet.crt
        - --kubelet-client-key=pki/kube-apiserver-kubelet.key
        - --kubelet-preferred-address-types=InternalIP,Hostname,ExternalIP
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
          - key: ca.crt
            path: ca.crt
          - key: egress-selector.yaml
            path: egress-selector.yaml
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
          - key: kube-apiserver-kubelet.crt
            path: kube-apiserver-kubelet.crt
          - key: kube-apiserver-kubelet.key
            path: kube-apiserver-kubelet.key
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
    espalier.dev/record: 49122a2bf28fd846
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
        - --controllers=*,token-cleaner-controller
        - --flex-volume-plugin-dir=/dev/null/none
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
---
metadata:
  annotations:
    espalier.dev/record: 49122a2bf28fd846
  labels:
    app: kubernetes
    espalier.dev/control-plane: kube-scheduler
    gardener.cloud/role: controlplane
    role: scheduler
  name: kube-scheduler
  namespace: shoot--dev--demo
spec:
  replicas: 1
  revisionHistoryLimit: 1
  selector:
    matchLabels:
      espalier.dev/control-plane: kube-scheduler
  strategy:
    type: Recreate
  template:
    metadata:
      annotations:
        espalier.dev/digest: a3711aea8737be2d
      labels:
        app: kubernetes
        espalier.dev/control-plane: kube-scheduler
        gardener.cloud/role: controlplane
        role: scheduler
    spec:
      automountServiceAccountToken: false
      containers:
      - args:
        - --bind-address=0.0.0.0
        - --kube-api-burst=400
        - --kube-api-qps=200
        - --kubeconfig=pki/kube-scheduler.kubeconfig
        - --leader-elect=false
        - --profiling=false
        - --secure-port=10259
        - --tls-cert-file=pki/kube-scheduler-server.crt
        - --tls-private-key-file=pki/kube-scheduler-server.key
        command:
        - /usr/local/bin/kube-scheduler
        image: registry.k8s.io/kube-scheduler:v1.36.1
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /healthz
            port: 10259
            scheme: HTTPS
          periodSeconds: 10
          timeoutSeconds: 10
        name: kube-scheduler
        ports:
        - containerPort: 10259
          name: https
          protocol: TCP
        readinessProbe:
          failureThreshold: 3
          httpGet:
            path: /healthz
            port: 10259
            scheme: HTTPS
          periodSeconds: 5
          timeoutSeconds: 10
        resources:
          requests:
            cpu: 10m
            memory: 32Mi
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
            port: 10259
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
          - key: kube-scheduler-server.crt
            path: kube-scheduler-server.crt
          - key: kube-scheduler-server.key
            path: kube-scheduler-server.key
          - key: kube-scheduler.crt
            path: kube-scheduler.crt
          - key: kube-scheduler.key
            path: kube-scheduler.key
          - key: kube-scheduler.kubeconfig
            path: kube-scheduler.kubeconfig
          secretName: control-plane
status: {}
