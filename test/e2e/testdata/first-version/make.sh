#!/usr/bin/env bash
# Made cluster.json, on the test cluster: make.sh KUBECTL_KZ, with a build of commit 94f90b2. It needs jq.
# Every later version of kz must open that file, so do not make it again with another one.
set -euo pipefail
kz=$(realpath "$1") here=$(dirname "$(realpath "$0")") namespace=kz-first-version
cd "$(mktemp -d)"
export XDG_STATE_HOME=$PWD/state
kubectl create namespace $namespace
kubectl wait -n $namespace --for create serviceaccount/default

# Revision 1 has other values, and a ConfigMap that revision 2 leaves behind.
cp -r "$here"/{shop,chart} .
sed -i s/second/first/ shop/*.yaml
printf -- '---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: retired}, data: {USED: "no"}}\n' >>shop/objects.yaml
"$kz" ship shop
cp "$here"/shop/* shop
"$kz" ship shop
"$kz" ship chart

# The server refuses a Job that brings the selector and labels which it would generate.
kubectl get -n $namespace serviceaccounts,configmaps,secrets,deployments,jobs -o json --show-managed-fields | jq '.items |= map(
  select(.metadata.name | IN("default", "kube-root-ca.crt") | not)
  | del(.status, .metadata.resourceVersion)
  | if .kind == "Job" then del(.spec.selector, .spec.template.metadata.labels, .metadata.labels) else . end)' >"$here/cluster.json"
kubectl delete namespace $namespace --wait=false
