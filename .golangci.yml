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
      # Imports run one way; docs/architecture.md draws the layers.
      rules:
        below-app:
          files: ["!**/cmd/**", "!**/internal/demo/**", "!**/internal/forge/forgetest/**", "!**/internal/story/**", "!$test"]
          deny:
            - pkg: github.com/agentharness/agent-harness/app
              desc: only main and the demo build a server
            - pkg: github.com/agentharness/agent-harness/internal/forge/standin
              desc: the product never knows a stand-in
            - pkg: github.com/agentharness/agent-harness/internal/forge/forgetest
              desc: it is for tests
            - pkg: github.com/agentharness/agent-harness/internal/story
              desc: it is for tests
        below-reconcile:
          files: ["!**/cmd/**", "!**/app/**", "!$test"]
          deny:
            - pkg: github.com/agentharness/agent-harness/internal/reconcile
              desc: only app starts a pass
        below-handlers:
          files: ["!**/cmd/**", "!**/app/**", "!**/internal/reconcile/**", "!$test"]
          deny:
            - pkg: github.com/agentharness/agent-harness/handlers
              desc: only a pass calls handlers
        below-programs:
          files: ["!**/cmd/**", "!**/internal/story/**", "!$test"]
          deny:
            - {pkg: github.com/agentharness/agent-harness/internal/local, desc: only main runs a program}
            - {pkg: github.com/agentharness/agent-harness/internal/demo, desc: only main runs a program}
            - {pkg: github.com/agentharness/agent-harness/internal/doctor, desc: only main runs a program}
        below-server:
          files: ["!**/cmd/**", "!**/app/**", "!**/internal/doctor/**", "!**/internal/web/**", "!$test"]
          deny:
            - {pkg: github.com/agentharness/agent-harness/internal/web, desc: imports run downwards}
            - {pkg: github.com/agentharness/agent-harness/internal/metrics, desc: imports run downwards}
            - {pkg: github.com/agentharness/agent-harness/internal/dispatch, desc: imports run downwards}
            - {pkg: github.com/agentharness/agent-harness/internal/firststart, desc: imports run downwards}
            - {pkg: github.com/agentharness/agent-harness/internal/forges, desc: imports run downwards}
        needs-no-server:
          files: ["**/internal/local/**", "**/internal/restack/**", "**/internal/recipe/**", "**/internal/publish/**", "**/internal/stack/**",
            "**/internal/live/**", "**/internal/command/**", "**/internal/comment/**", "**/internal/render/**", "**/internal/repository/**",
            "**/runner/**", "**/internal/sandbox/**", "**/internal/agentprofile/**", "**/chain/**", "**/internal/prgraph/**", "**/config/**",
            "**/internal/land/**", "**/internal/workflow/**", "**/internal/split/**", "**/internal/run/**", "**/internal/job/**", "**/internal/spec/**",
            "**/internal/document/**", "**/internal/git/**", "**/internal/forge/**", "**/internal/datadir/**", "**/internal/refusal/**",
            "**/internal/testset/**", "**/internal/untrusted/**", "**/internal/excerpt/**", "**/internal/pause/**", "**/internal/secret/**", "!$test"]
          deny:
            - {pkg: github.com/agentharness/agent-harness/internal/intake, desc: a checkout and a runner have no database}
            - {pkg: github.com/agentharness/agent-harness/internal/schedule, desc: a checkout and a runner have no database}
            - {pkg: github.com/agentharness/agent-harness/internal/store, desc: a checkout and a runner have no database}
            - {pkg: github.com/agentharness/agent-harness/internal/outlook, desc: a checkout and a runner have no database}
        below-shared-work:
          files: ["**/runner/**", "**/internal/sandbox/**", "**/internal/agentprofile/**", "**/chain/**", "**/internal/prgraph/**", "**/config/**",
            "**/internal/land/**", "**/internal/workflow/**", "**/internal/split/**", "**/internal/run/**", "**/internal/job/**", "**/internal/spec/**",
            "**/internal/document/**", "**/internal/git/**", "**/internal/forge/**", "**/internal/datadir/**", "**/internal/refusal/**",
            "**/internal/excerpt/**", "**/internal/pause/**", "**/internal/secret/**", "!$test"]
          deny:
            - {pkg: github.com/agentharness/agent-harness/internal/restack, desc: imports run downwards}
            - {pkg: github.com/agentharness/agent-harness/internal/recipe, desc: imports run downwards}
            - {pkg: github.com/agentharness/agent-harness/internal/publish, desc: imports run downwards}
            - {pkg: github.com/agentharness/agent-harness/internal/stack, desc: imports run downwards}
            - {pkg: github.com/agentharness/agent-harness/internal/live, desc: imports run downwards}
            - {pkg: github.com/agentharness/agent-harness/internal/command, desc: imports run downwards}
            - {pkg: github.com/agentharness/agent-harness/internal/comment, desc: imports run downwards}
            - {pkg: github.com/agentharness/agent-harness/internal/render, desc: imports run downwards}
            - {pkg: github.com/agentharness/agent-harness/internal/repository, desc: imports run downwards}
        foundations:
          files: ["**/chain/**", "**/internal/prgraph/**", "**/config/**", "**/internal/land/**", "**/internal/workflow/**", "**/internal/split/**", "**/internal/run/**",
            "**/internal/job/**", "**/internal/spec/**", "**/internal/document/**", "**/internal/git/**", "**/internal/forge/**",
            "**/internal/datadir/**", "**/internal/refusal/**",
            "**/internal/excerpt/**", "**/internal/pause/**", "**/internal/secret/**", "!$test"]
          deny:
            - {pkg: github.com/agentharness/agent-harness/runner, desc: imports run downwards}
            - {pkg: github.com/agentharness/agent-harness/internal/sandbox, desc: imports run downwards}
            - {pkg: github.com/agentharness/agent-harness/internal/agentprofile, desc: imports run downwards}
        adapters:
          files: ["!**/cmd/**", "!**/internal/forge/**", "!**/internal/forges/**", "!**/internal/firststart/**", "!**/internal/local/**",
            "!$test"]
          deny:
            - {pkg: github.com/agentharness/agent-harness/internal/forge/github, desc: only code that connects knows the forge}
            - {pkg: github.com/agentharness/agent-harness/internal/forge/gitlab, desc: only code that connects knows the forge}
            - {pkg: github.com/agentharness/agent-harness/internal/forge/gitea, desc: only code that connects knows the forge}
        chain-is-pure:
          files: ["**/chain/**", "**/internal/prgraph/**", "!$test"]
          list-mode: strict
          allow: [cmp, iter, maps, slices, time, github.com/agentharness/agent-harness/chain, github.com/agentharness/agent-harness/internal/forge]
        runner-is-blind:
          files: ["**/runner/**", "**/internal/sandbox/**", "!$test"]
          deny:
            - pkg: github.com/agentharness/agent-harness/internal/forge
              desc: the runner knows no forge
            - pkg: database/sql
              desc: the runner knows no database
            - pkg: github.com/agentharness/agent-harness/internal/spec
              desc: the runner knows no kind of run
            - pkg: github.com/agentharness/agent-harness/internal/run
              desc: the runner knows no kind of run
        vendor-types:
          files: ["!**/internal/forge/*/**", "!$test"]
          deny:
            - pkg: github.com/google/go-github
              desc: vendor types stay in their adapter
            - pkg: github.com/palantir/go-githubapp
              desc: vendor types stay in their adapter
            - pkg: github.com/xanzy/go-gitlab
              desc: vendor types stay in their adapter
            - pkg: code.gitea.io/sdk
              desc: vendor types stay in their adapter
