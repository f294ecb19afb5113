version: "2"

run:
  allow-serial-runners: true

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - forcetypeassert
    - gocognit
    - gocritic
    - intrange
    - nilerr
    - noctx
    - nolintlint
    - predeclared
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  exclusions:
    presets: [std-error-handling]
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Imports run one way; docs/architecture.md draws the layers. Tests may import anything.
      rules:
        programs:
          files: ["!$test", "!**/cmd/**", "!**/internal/demo/**", "!**/internal/test/**"]
          deny:
            - {pkg: github.com/agentharness/agent-harness/app$, desc: only main and the demo start a server}
            - {pkg: github.com/agentharness/agent-harness/internal/checkout, desc: only main runs a program}
            - {pkg: github.com/agentharness/agent-harness/internal/demo, desc: only main runs a program}
            - {pkg: github.com/agentharness/agent-harness/internal/test, desc: the product knows no stand-in}
        server:
          files: ["!$test", "!**/cmd/**", "!**/internal/demo/**", "!**/internal/test/**", "!**/app/**"]
          deny: [{pkg: github.com/agentharness/agent-harness/app/, desc: only the server has these}, {pkg: github.com/agentharness/agent-harness/handlers, desc: only a pass calls handlers}]
        database:
          files: ["!$test", "!**/cmd/**", "!**/internal/test/**", "!**/app/**", "!**/handlers/**", "!**/internal/run/schedule/**", "!**/internal/store/**"]
          deny:
            - {pkg: github.com/agentharness/agent-harness/internal/store, desc: a checkout and a runner have no database}
            - {pkg: github.com/agentharness/agent-harness/internal/run/schedule, desc: a checkout and a runner have no database}
            - {pkg: database/sql, desc: a checkout and a runner have no database}
        shared:
          files: ["!$test", "**/internal/comment/**", "**/internal/repository/**", "**/internal/run/*.go", "**/internal/run/briefing/**"]
          deny: [{pkg: github.com/agentharness/agent-harness/chain/, desc: these serve chains and runs}, {pkg: github.com/agentharness/agent-harness/internal/run/, desc: these serve chains and runs}]
          allow: [github.com/agentharness/agent-harness/chain/graph, github.com/agentharness/agent-harness/internal/run/job]
          list-mode: lax
        runner:
          files: ["!$test", "**/runner/**"]
          list-mode: lax
          deny: [{pkg: github.com/agentharness/agent-harness/, desc: "the runner knows no forge, spec or kind of run"}]
          allow: [github.com/agentharness/agent-harness/runner, github.com/agentharness/agent-harness/config, github.com/agentharness/agent-harness/internal/run/job, github.com/agentharness/agent-harness/internal/git, github.com/agentharness/agent-harness/internal/datadir, github.com/agentharness/agent-harness/internal/lib]
        foundations:
          files: ["!$test", "**/config/**", "**/internal/forge/**", "**/internal/git/**", "**/internal/spec/**", "**/internal/datadir/**", "**/internal/run/job/**"]
          list-mode: lax
          deny: [{pkg: github.com/agentharness/agent-harness/, desc: imports run downwards}]
          allow: [github.com/agentharness/agent-harness/config, github.com/agentharness/agent-harness/internal/forge, github.com/agentharness/agent-harness/internal/spec, github.com/agentharness/agent-harness/internal/lib]
        lib:
          files: ["!$test", "**/internal/lib/**"]
          list-mode: lax
          deny: [{pkg: github.com/agentharness/agent-harness/, desc: lib knows nothing of the product}]
          allow: [github.com/agentharness/agent-harness/internal/lib]
        pure:
          files: ["!$test", "**/chain/*.go", "**/chain/graph/**"]
          allow: [cmp, iter, maps, slices, time, github.com/agentharness/agent-harness/chain$, github.com/agentharness/agent-harness/internal/forge$]
        rules:
          files: ["!$test", "**/chain/land/**", "**/chain/split/**", "**/chain/watch/**", "!**/landings*.go", "!**/watches*.go", "!**/splitter*.go"]
          deny: [{pkg: context, desc: rules and wording do no I/O}]
        adapters:
          files: ["!$test", "!**/cmd/**", "!**/internal/test/**", "!**/internal/forge/**", "!**/app/setup/**"]
          deny: [{pkg: github.com/agentharness/agent-harness/internal/forge/git, desc: read the list in internal/forge/providers}]
        vendors:
          files: ["!$test", "!**/internal/test/**", "!**/internal/forge/*/**"]
          deny: [{pkg: github.com/google/go-github}, {pkg: github.com/palantir}, {pkg: github.com/xanzy/go-gitlab}, {pkg: code.gitea.io/sdk}]
