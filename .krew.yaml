apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: kz
spec:
  version: {{ .TagName }}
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
    {{addURIAndSha "https://github.com/kubectl-kz/kubectl-kz/releases/download/{{ .TagName }}/kubectl-kz_{{ .TagName }}_linux_amd64.tar.gz" .TagName }}
    bin: kubectl-kz
  - selector:
      matchLabels: {os: linux, arch: arm64}
    {{addURIAndSha "https://github.com/kubectl-kz/kubectl-kz/releases/download/{{ .TagName }}/kubectl-kz_{{ .TagName }}_linux_arm64.tar.gz" .TagName }}
    bin: kubectl-kz
  - selector:
      matchLabels: {os: darwin, arch: amd64}
    {{addURIAndSha "https://github.com/kubectl-kz/kubectl-kz/releases/download/{{ .TagName }}/kubectl-kz_{{ .TagName }}_darwin_amd64.tar.gz" .TagName }}
    bin: kubectl-kz
  - selector:
      matchLabels: {os: darwin, arch: arm64}
    {{addURIAndSha "https://github.com/kubectl-kz/kubectl-kz/releases/download/{{ .TagName }}/kubectl-kz_{{ .TagName }}_darwin_arm64.tar.gz" .TagName }}
    bin: kubectl-kz
  - selector:
      matchLabels: {os: windows, arch: amd64}
    {{addURIAndSha "https://github.com/kubectl-kz/kubectl-kz/releases/download/{{ .TagName }}/kubectl-kz_{{ .TagName }}_windows_amd64.zip" .TagName }}
    bin: kubectl-kz.exe
