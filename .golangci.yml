version: "2"

run:
  timeout: 15m

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocognit
    - gocritic
    - intrange
    - makezero
    - mirror
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - nosprintfhostport
    - reassign
    - revive
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
    - whitespace
  settings:
    depguard:
      rules:
        binary-size:
          list-mode: lax
          files: ["**/pkg/**/*.go", "!$test"]
          deny:
            - {pkg: text/template, desc: a template makes the linker keep every exported method}
            - {pkg: html/template, desc: a template makes the linker keep every exported method}
            - {pkg: k8s.io/client-go/kubernetes$, desc: it links a client for every API version; use kube.Clientset}
    errcheck:
      exclude-functions:
        # A failed write to the terminal has nowhere to be reported.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # The renderer must read kustomize's deprecated fields, and its transformers have no other public door.
      - linters: [staticcheck]
        path: pkg/internal/render/
        text: SA1019
      # A deferred Close follows a read. After a write, Close is called and checked in line.
      - linters: [errcheck]
        source: ^\s*defer .*\.Close\(\)$

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/kubectl-kz/kubectl-kz]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
