# The built-in health rules. The first entry that covers an object counts.
#
#   groups, kinds  What it covers. A group may have a star. Without kinds, it covers all of them.
#   pods           Pods may have such an object among their owners.
#   revision       The Pod label and the status field that tell the latest revision's Pods from the others.
#   when           The rule counts only while this is true. Otherwise the standard conditions do.
#   stale          The status is out of date, in a way that observedGeneration does not show.
#   ready          The change has landed.
#   failed         The controller has given up. An error that it soon tries again does not belong here.
#   holds          There is nothing to wait for, and the note says why. A `switch` counts for a stale status too.
#
# Expressions are CEL over `object`, and over `conditions`, which holds status.conditions by type. One that meets a
# missing field is false. A status counts only once observedGeneration is current, where there is one.
# Add each rule's statuses to testdata/statuses.yaml, and its row to docs/rollout.md.

# Argo Rollouts. Available counts the old Pods, so only the phase tells. An inconclusive analysis pauses for good.
- groups: [argoproj.io]
  kinds: [Rollout]
  pods: true
  revision: {podLabel: rollouts-pod-template-hash, statusField: currentPodHash}
  stale: >-
    has(object.spec.workloadRef) &&
    object.status.?workloadObservedGeneration.orValue('') != object.metadata.annotations['rollout.argoproj.io/workload-generation']
  ready: object.status.phase == 'Healthy'
  failed: object.status.phase == 'Degraded' || object.status.pauseConditions.exists(pause, pause.reason.startsWith('Inconclusive'))
  holds:
    - note: it waits to be promoted, so the new version does not have all the traffic yet
      when: >-
        object.status.phase == 'Paused' && object.status.pauseConditions != [] && object.status.pauseConditions.all(pause,
          pause.reason == 'CanaryPauseStep' && !has(object.spec.strategy.canary.steps[object.status.currentStepIndex].pause.duration) ||
          pause.reason == 'BlueGreenPause' && !object.spec.strategy.blueGreen.autoPromotionEnabled)

# Argo CD. An Application has no observedGeneration; comparedTo is the spec that its sync status is about.
# An automated sync is not tried again for the same revision and source.
- groups: [argoproj.io]
  kinds: [Application]
  ready: >-
    object.status.sync.status == 'Synced' && object.status.health.status in ['Healthy', 'Suspended'] &&
    object.status.?operationState.phase.orValue('') != 'Running' &&
    (!has(object.status.sync.comparedTo) ||
      object.spec.?source.targetRevision == object.status.sync.comparedTo.?source.targetRevision &&
      object.spec.?sources.orValue([]).map(s, s.?targetRevision) == object.status.sync.comparedTo.?sources.orValue([]).map(s, s.?targetRevision))
  failed: >-
    object.status.sync.status == 'OutOfSync' && object.status.operationState.phase in ['Failed', 'Error'] &&
    object.status.operationState.syncResult.revision == object.status.sync.revision &&
    object.status.operationState.syncResult.source == object.spec.source
  holds:
    - note: switched off by the annotation argocd.argoproj.io/skip-reconcile, so kz did not wait for it
      switch: true
      when: object.metadata.annotations['argocd.argoproj.io/skip-reconcile'] == 'true'
    - note: it is out of sync, and has no automated sync
      when: >-
        object.status.sync.status == 'OutOfSync' && object.status.?operationState.phase.orValue('') != 'Running' &&
        (!object.spec.?syncPolicy.automated.hasValue() || object.spec.syncPolicy.automated.enabled == false)

# Flux. Ready is false between retries too, and Stalled is true once there are none left.
- groups: [helm.toolkit.fluxcd.io, kustomize.toolkit.fluxcd.io]
  kinds: [HelmRelease, Kustomization]
  ready: conditions.Ready.status == 'True'
  failed: conditions.Stalled.status == 'True'

# Operator Lifecycle Manager. Resolution also fails while a new catalog is starting.
- groups: [operators.coreos.com]
  kinds: [Subscription]
  ready: >-
    object.status.state == 'AtLatestKnown' && object.status.?installedCSV == object.status.?currentCSV &&
    conditions.?ResolutionFailed.status.orValue('') != 'True'
  failed: conditions.InstallPlanFailed.status == 'True' || object.status.state == 'UpgradeFailed'
  holds:
    - note: its install plan waits for approval
      when: conditions.InstallPlanPending.status == 'True' && conditions.InstallPlanPending.reason == 'RequiresApproval'

# External Secrets Operator. syncedResourceVersion starts with the generation. Every error is tried again.
- groups: [external-secrets.io]
  kinds: [ExternalSecret]
  ready: >-
    conditions.Ready.status == 'True' &&
    (!has(object.status.syncedResourceVersion) || object.status.syncedResourceVersion.startsWith(string(object.metadata.generation) + '-'))
  holds:
    - note: it is set to sync only once, so the change does not reach its Secret
      when: >-
        !object.status.syncedResourceVersion.startsWith(string(object.metadata.generation) + '-') &&
        (object.spec.refreshPolicy == 'CreatedOnce' ||
          object.spec.?refreshPolicy.orValue('') != 'OnChange' && duration(object.spec.refreshInterval) == duration('0s'))

# Sealed Secrets. The controller can be told to write no status.
- groups: [bitnami.com]
  kinds: [SealedSecret]
  when: has(object.status.conditions)
  ready: conditions.Synced.status == 'True'
  failed: conditions.Synced.status == 'False' && conditions.Synced.message.matches('no key could decrypt|illegal base64|is not managed by')

# cert-manager. After a failed request it waits an hour or more. A failed renewal leaves a valid certificate Ready.
- groups: [cert-manager.io]
  kinds: [Certificate]
  ready: conditions.Ready.status == 'True'
  failed: >-
    conditions.Ready.status != 'True' && conditions.Issuing.status == 'False' && conditions.Issuing.?reason.orValue('') != 'Issued' &&
    conditions.Issuing.observedGeneration == object.metadata.generation

# KEDA. Active only says whether there is load. Every error is tried again.
- groups: [keda.sh]
  kinds: [ScaledObject, ScaledJob]
  pods: true
  ready: conditions.Ready.status == 'True'
  holds:
    - note: paused by an annotation, so kz did not wait for it
      switch: true
      when: >-
        object.metadata.annotations['autoscaling.keda.sh/paused'] == 'true' ||
        'autoscaling.keda.sh/paused-replicas' in object.metadata.annotations

# Gateway API. Each condition has its own generation.
- groups: [gateway.networking.k8s.io]
  kinds: [GatewayClass]
  ready: conditions.Accepted.status == 'True' && conditions.Accepted.?observedGeneration.orValue(object.metadata.generation) == object.metadata.generation
  failed: conditions.Accepted.reason in ['Unsupported', 'UnsupportedVersion'] && conditions.Accepted.observedGeneration == object.metadata.generation

- groups: [gateway.networking.k8s.io]
  kinds: [Gateway]
  pods: true
  ready: >-
    conditions.Programmed.status == 'True' &&
    ([object.status] + object.status.?listeners.orValue([])).all(part, part.conditions.all(c,
      !(c.type in ['Accepted', 'Programmed', 'ResolvedRefs']) ||
      c.status == 'True' && c.?observedGeneration.orValue(object.metadata.generation) == object.metadata.generation))
  failed: conditions.Accepted.reason in ['Invalid', 'UnsupportedAddress'] && conditions.Accepted.observedGeneration == object.metadata.generation
  holds:
    - note: it has no external address yet
      when: >-
        conditions.Accepted.status == 'True' && conditions.Programmed.reason == 'AddressNotAssigned' &&
        conditions.Programmed.observedGeneration == object.metadata.generation

# A route has a status only from the parents that exist, and may keep one from a parent that it no longer names.
- groups: [gateway.networking.k8s.io]
  kinds: [HTTPRoute, GRPCRoute, TLSRoute, TCPRoute, UDPRoute]
  when: >-
    object.status.parents.exists(p, object.spec.parentRefs.exists(r, r.name == p.parentRef.name && r.?sectionName == p.parentRef.?sectionName))
  ready: >-
    object.status.parents.filter(p, object.spec.parentRefs.exists(r, r.name == p.parentRef.name && r.?sectionName == p.parentRef.?sectionName))
      .all(p, p.conditions.all(c, !(c.type in ['Accepted', 'ResolvedRefs']) ||
        c.status == 'True' && c.?observedGeneration.orValue(object.metadata.generation) == object.metadata.generation))
  failed: >-
    object.status.parents.exists(p, p.conditions.exists(c, c.type == 'Accepted' && c.status == 'False' &&
      c.reason in ['UnsupportedValue', 'IncompatibleFilters'] && c.observedGeneration == object.metadata.generation))
  holds:
    - note: a parent that it names has not reported on it; check that the parent exists
      when: >-
        !object.spec.parentRefs.all(r, object.?status.parents.orValue([]).exists(p, r.name == p.parentRef.name)) &&
        object.?status.parents.orValue([]).all(p, p.conditions.all(c, !(c.type in ['Accepted', 'ResolvedRefs']) ||
          c.status == 'True' && c.?observedGeneration.orValue(object.metadata.generation) == object.metadata.generation))

# CloudNativePG.
- groups: [postgresql.cnpg.io]
  kinds: [Cluster]
  pods: true
  ready: object.status.phase == 'Cluster in healthy state' && object.status.readyInstances == object.spec.?instances.orValue(1)
  failed: object.status.phase.matches('unrecoverable|missing architecture binary|Invalid cluster definition')
  holds:
    - note: switched off by an annotation of cnpg.io, so kz did not wait for it
      switch: true
      when: >-
        object.metadata.annotations['cnpg.io/hibernation'] == 'on' || object.metadata.annotations['cnpg.io/reconciliationLoop'] == 'disabled' ||
        object.metadata.annotations['cnpg.io/fencedInstances'] != '[]'
    - note: its primary is updated only after a switchover by hand
      when: object.status.phase == 'Waiting for user action'

# Prometheus operator. Available counts the old Pods too. Old releases write no conditions.
- groups: [monitoring.coreos.com]
  kinds: [Prometheus, PrometheusAgent, Alertmanager, ThanosRuler]
  pods: true
  when: has(object.status.conditions)
  ready: >-
    conditions.Available.status == 'True' && conditions.Reconciled.status == 'True' &&
    object.status.?updatedReplicas == object.status.?replicas

# Crossplane: packages, definitions, and managed resources. Ready stays true when an update is refused.
# Every error is tried again. Composite resources can have any group, and go by the standard conditions.
- groups: [pkg.crossplane.io]
  kinds: [Provider, Configuration, Function]
  ready: conditions.Installed.status == 'True' && conditions.Healthy.status == 'True'

- groups: [apiextensions.crossplane.io]
  kinds: [CompositeResourceDefinition]
  ready: conditions.Established.status == 'True' && conditions.?Offered.status.orValue('True') == 'True'

- groups: ['*.crossplane.io', '*.upbound.io']
  when: has(object.spec.forProvider)
  ready: >-
    conditions.Ready.status == 'True' && conditions.Synced.status == 'True' &&
    ['AsyncOperation', 'LastAsyncOperation'].all(name, conditions[?name].status.orValue('True') == 'True')

# Knative Serving. A revision that has failed to start can still recover, until its deadline.
- groups: [serving.knative.dev]
  kinds: [Service, Configuration, Route]
  pods: true
  revision: {podLabel: serving.knative.dev/revision, statusField: latestCreatedRevisionName}
  ready: conditions.Ready.status == 'True'
  failed: >-
    object.status.conditions.exists(c, c.status == 'False' && c.reason == 'RevisionFailed' &&
      c.message.matches('Initial scale was never achieved|Unable to fetch image'))

# OpenShift.
- groups: [apps.openshift.io]
  kinds: [DeploymentConfig]
  pods: true
  ready: >-
    conditions.Progressing.reason == 'NewReplicationControllerAvailable' && conditions.Available.status == 'True' &&
    object.status.updatedReplicas == object.status.replicas && object.status.availableReplicas >= object.spec.replicas
  failed: conditions.Progressing.reason in ['ProgressDeadlineExceeded', 'RolloutCancelled']
  holds:
    - note: it has no ConfigChange trigger, so a new template goes out only with `oc rollout latest`
      when: >-
        !object.spec.triggers.exists(trigger, trigger.type == 'ConfigChange') &&
        (object.spec.triggers == [] || conditions.Progressing.reason == 'NewReplicationControllerAvailable')
