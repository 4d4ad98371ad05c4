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
    sha256: a278a3afaf9de9514ef4ef82cfed595a1adc23d361434d6abb4e257048dc3c3e
    bin: kubectl-kz
  - selector:
      matchLabels: {os: linux, arch: arm64}
    uri: https://github.com/kubectl-kz/kubectl-kz/releases/download/v0.1.0/kubectl-kz_v0.1.0_linux_arm64.tar.gz
    sha256: ce67f5e56a9dd4efc31ced112645d90804266fb395b796609dd0b6a3a713251f
    bin: kubectl-kz
  - selector:
      matchLabels: {os: darwin, arch: amd64}
    uri: https://github.com/kubectl-kz/kubectl-kz/releases/download/v0.1.0/kubectl-kz_v0.1.0_darwin_amd64.tar.gz
    sha256: 1970bb721fc9eefe2995ee6bf1c677e845e4d56e013b21e4c7e08c3662c0c78a
    bin: kubectl-kz
  - selector:
      matchLabels: {os: darwin, arch: arm64}
    uri: https://github.com/kubectl-kz/kubectl-kz/releases/download/v0.1.0/kubectl-kz_v0.1.0_darwin_arm64.tar.gz
    sha256: 99bbe608112918d618fc5039c5f2a81619a8ae9a4c88dfd3dd6e133da60bb5a2
    bin: kubectl-kz
  - selector:
      matchLabels: {os: windows, arch: amd64}
    uri: https://github.com/kubectl-kz/kubectl-kz/releases/download/v0.1.0/kubectl-kz_v0.1.0_windows_amd64.zip
    sha256: 5dd53ea70abf07539c97afa0ce30faf0cd40f0bc058a3b55446b47c0491f0269
    bin: kubectl-kz.exe
