# Generated from .krew.yaml by `make dist`. Do not edit.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: kz
spec:
  version: v0.1.0
  homepage: https://github.com/kubectl-kz/kubectl-kz
  shortDescription: Ship kustomize overlays and prove the result
  description: |
    Renders a kustomize overlay, dry-runs it, shows the diff, applies it, waits
    for the rollout, checks the config inside every Pod, cleans up generated
    ConfigMaps that nothing needs, and leaves one evidence record. It stops at
    the first step that fails and says why. Nothing is installed in the cluster.
  caveats: |
    For shell completion, put a helper in a folder on your PATH:
      printf '#!/bin/sh\nexec kubectl kz __complete "$@"\n' > kubectl_complete-kz
      chmod +x kubectl_complete-kz
    On Windows kubectl turns every failure into exit code 1. Scripts that need
    the real code should call kubectl-kz itself.
  platforms:
  - selector:
      matchLabels: {os: linux, arch: amd64}
    uri: https://github.com/kubectl-kz/kubectl-kz/releases/download/v0.1.0/kubectl-kz_v0.1.0_linux_amd64.tar.gz
    sha256: 3f3032b822ae749c365b4960e3d1b3483c9a65a5fc45c3e0f294dc9e9c42d3fa
    bin: kubectl-kz
  - selector:
      matchLabels: {os: linux, arch: arm64}
    uri: https://github.com/kubectl-kz/kubectl-kz/releases/download/v0.1.0/kubectl-kz_v0.1.0_linux_arm64.tar.gz
    sha256: 78757d81603eb3919f8c37d52d09a46716285a200e6cf6ecac232ffa966d763b
    bin: kubectl-kz
  - selector:
      matchLabels: {os: darwin, arch: amd64}
    uri: https://github.com/kubectl-kz/kubectl-kz/releases/download/v0.1.0/kubectl-kz_v0.1.0_darwin_amd64.tar.gz
    sha256: 5f28b275937ea45e607f43d4f9781684d7a3d6630f08adebf5764ba15ada0413
    bin: kubectl-kz
  - selector:
      matchLabels: {os: darwin, arch: arm64}
    uri: https://github.com/kubectl-kz/kubectl-kz/releases/download/v0.1.0/kubectl-kz_v0.1.0_darwin_arm64.tar.gz
    sha256: bd048eba416eec8663daa0f543eda47bfa15f5ad629c47e2a350ecbdbdb658cf
    bin: kubectl-kz
  - selector:
      matchLabels: {os: windows, arch: amd64}
    uri: https://github.com/kubectl-kz/kubectl-kz/releases/download/v0.1.0/kubectl-kz_v0.1.0_windows_amd64.zip
    sha256: 601ac0cf2aee0ad172e034ca76d86c57e5c144018b7119947fb1d2518ebcdd54
    bin: kubectl-kz.exe
