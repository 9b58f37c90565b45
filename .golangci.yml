version: "2"
run:
  build-tags: [realdata, browser, integration]
linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    # Imports point down the list of layers in docs/architecture.md.
    depguard:
      rules:
        internal:
          files: ["${base-path}/internal/**"]
          list-mode: lax
          allow: [github.com/rackcast/rackcast/internal]
          deny: [{pkg: github.com/rackcast/rackcast, desc: plumbing knows nothing of the product}]
        models:
          files: ["${base-path}/models/**"]
          list-mode: lax
          allow: [github.com/rackcast/rackcast/internal, github.com/rackcast/rackcast/models]
          deny: [{pkg: github.com/rackcast/rackcast, desc: models are the lowest layer}]
        engine:
          files: ["${base-path}/sim/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/rackcast/rackcast/internal/paged
            - github.com/rackcast/rackcast/internal/pqueue
            - github.com/rackcast/rackcast/models
        sim:
          files: ["${base-path}/sim/**"]
          list-mode: lax
          allow:
            - github.com/rackcast/rackcast/internal
            - github.com/rackcast/rackcast/models
            - github.com/rackcast/rackcast/sim
          deny: [{pkg: github.com/rackcast/rackcast, desc: "sim knows no trace, policy or scenario"}]
        traces:
          files: ["${base-path}/traces/**"]
          deny:
            - {pkg: github.com/rackcast/rackcast/policies, desc: a higher layer}
        below-scenarios:
          files: ["${base-path}/traces/**", "${base-path}/policies/**"]
          deny:
            - {pkg: github.com/rackcast/rackcast/scenarios, desc: a higher layer}
        below-reports:
          files: ["${base-path}/traces/**", "${base-path}/policies/**", "${base-path}/scenarios/**"]
          deny:
            - {pkg: github.com/rackcast/rackcast/reports, desc: a higher layer}
        below-commands:
          files: ["$all", "!${base-path}/cmd/**", "!${base-path}/examples/**"]
          deny:
            - {pkg: github.com/rackcast/rackcast/cmd, desc: the top layer}
        policy-table:
          files: ["${base-path}/scenarios/**", "${base-path}/reports/**", "!$test"]
          deny:
            - {pkg: github.com/rackcast/rackcast/policies/autoscaler, desc: only cmd/cli assembles the table of policies}
            - {pkg: github.com/rackcast/rackcast/policies/classic, desc: only cmd/cli assembles the table of policies}
            - {pkg: github.com/rackcast/rackcast/policies/karpenter, desc: only cmd/cli assembles the table of policies}
            - {pkg: github.com/rackcast/rackcast/policies/kube, desc: only cmd/cli assembles the table of policies}
            - {pkg: github.com/rackcast/rackcast/policies/kueue, desc: only cmd/cli assembles the table of policies}
            - {pkg: github.com/rackcast/rackcast/policies/slurm, desc: only cmd/cli assembles the table of policies}
            - {pkg: github.com/rackcast/rackcast/policies/volcano, desc: only cmd/cli assembles the table of policies}
formatters:
  enable: [gofmt, goimports]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
