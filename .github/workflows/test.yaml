name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: go vet ./...
      - run: make lint

  # The same tests as `make test` anywhere, but against a real kubelet.
  kind:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: helm/kind-action@v1
        with:
          cluster_name: kz
      # The tests that would disturb others start a cluster of their own, which needs these two.
      - uses: mamba-org/setup-micromamba@v2
      - run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: kind get kubeconfig --name kz >"$RUNNER_TEMP/kubeconfig"
      - run: make test
        env:
          KZ_TEST_KUBECONFIG: ${{ runner.temp }}/kubeconfig
