#!/usr/bin/env bash
# A tour of kz, on a copy of this folder. `make demo` runs it against a throwaway cluster.
set -euo pipefail

# Never the user's own context.
export KUBECONFIG=${KZ_TEST_KUBECONFIG:?run this with make demo}
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -r "$(dirname "$0")"/{base,overlays} "$copy"
cd "$copy"
export XDG_STATE_HOME=$copy/state

say() { printf '\n# %s\n' "$*"; }

# kz CODE ARG... shows a command, runs it, and stops the tour unless it exits with CODE.
kz() {
  local want=$1 code=0
  shift
  echo "\$ kubectl kz $*"
  kubectl kz "$@" </dev/null || code=$?
  ((code == want)) || { echo "demo: that exited with $code, not $want" >&2 && exit 1; }
}

say "Ship the overlay: dry-run, diff, the migration, apply, rollout, the config inside each Pod, probes."
kz 0 ship overlays/prod

say "Change generated settings. The ConfigMap gets a new name. The migration gets it first, and then the new Pods."
sed -i 's/LOG_LEVEL=warn/LOG_LEVEL=info/' overlays/prod/kustomization.yaml
sed -i 's/SCHEMA_VERSION=1/SCHEMA_VERSION=2/' base/kustomization.yaml
kz 0 ship overlays/prod

say "Change a plain ConfigMap. kubectl would call this done, but the Pods keep the old value."
sed -i 's/CHECKOUT: classic/CHECKOUT: express/' base/flags.yaml
kz 7 ship overlays/prod

say "Restart the workloads that are stale, and only those."
kz 0 ship overlays/prod --restart-stale

say "The first generated ConfigMap is an orphan, kept so far for a rollback. Keep one old revision only."
kz 0 gc --keep-revisions 1 --min-age 0s

say "Every run left a record."
kz 0 history overlays/prod
