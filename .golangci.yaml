version: "2"
linters:
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - funlen
    - gocognit
    - lll
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    funlen: {lines: 60, statements: 45}
    gocognit: {min-complexity: 20}
    lll: {line-length: 120}
    nolintlint: {require-explanation: true, require-specific: true}
    # cmd -> app -> adapters/* -> domain/service -> ports -> domain/<subject>
    depguard:
      rules:
        subjects:
          files: ["${base-path}/domain/**", "!${base-path}/domain/service/**", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/espalier-project/espalier/domain/, github.com/Masterminds/semver/v3, github.com/robfig/cron/v3]
          deny:
            - {pkg: github.com/espalier-project/espalier/domain/service, desc: rules do not know their services}
            - {pkg: os, desc: rules do no I/O}
            - {pkg: net/http, desc: rules do no I/O}
        ports:
          files: ["${base-path}/ports/**", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/espalier-project/espalier/domain/, github.com/espalier-project/espalier/ports]
          deny:
            - {pkg: github.com/espalier-project/espalier/domain/service, desc: ports do not know their callers}
        services:
          files: ["${base-path}/domain/service/**", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/espalier-project/espalier/domain/, github.com/espalier-project/espalier/ports$]
        core-tests:
          files: ["${base-path}/domain/**", "${base-path}/ports/**"]
          deny:
            - {pkg: k8s.io, desc: the core is tested without Kubernetes}
            - {pkg: sigs.k8s.io, desc: the core is tested without Kubernetes}
            - {pkg: github.com/espalier-project/espalier/adapters, desc: the core is tested with ports/fake}
            - {pkg: github.com/espalier-project/espalier/app, desc: the core is tested with ports/fake}
        adapters:
          files: ["${base-path}/adapters/**"]
          deny:
            - {pkg: github.com/espalier-project/espalier/app, desc: adapters do not know who wires them}
            - {pkg: go.uber.org/fx, desc: only app and cmd use fx}
        embeddable:
          files:
            - ${base-path}/app/*.go
            - ${base-path}/adapters/k8s/*.go
            - ${base-path}/adapters/k8s/kit/**
            - ${base-path}/adapters/k8s/internal/**
            - "!${base-path}/adapters/k8s/internal/generate/**"
          deny:
            - {pkg: github.com/espalier-project/espalier/adapters/k8s/apiserver, desc: a service that embeds the controllers must not link our API server}
            - {pkg: k8s.io/apiserver, desc: a service that embeds the controllers must not link an API server}
        servers:
          files: ["$all", "!${base-path}/cmd/espalier/internal/servers/**", "!${base-path}/cmd/espalier-node/internal/**"]
          deny:
            - {pkg: k8s.io/kubernetes, desc: only the two commands' internal packages link Kubernetes}
            - {pkg: github.com/containerd/containerd, desc: only espalier-node links containerd}
            - {pkg: go.etcd.io/etcd/server, desc: only cmd/espalier/internal/servers links etcd}
            - {pkg: sigs.k8s.io/controller-runtime$, desc: its root package adds a global flag}
  exclusions:
    rules:
      # These tests restore into a real etcd.
      - {linters: [depguard], path: 'adapters/backups/\w+_test\.go', text: go.etcd.io/etcd/server}
      # Espalier serves what Gardener has deprecated, for as long as users send it.
      - {linters: [staticcheck], text: "SA1019: .*github.com/gardener/gardener/pkg/apis"}
      # These two names stand for types of Gardener's.
      - {linters: [staticcheck], text: 'SA1019: .*(profilecheck\.listing|shootspec\.spec)\)'}
      # A test that tells a story reads best in one piece.
      - {path: _test\.go, linters: [funlen, gocognit]}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/espalier-project/espalier]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
