# Statuses in each controller's shape, and what each must give. Every object is at generation 2.
# A condition is written "Type=Status Reason @generation: message", where all but the type is optional.
Queue.example.com:
  - {want: Ready, conditions: [Ready=True]}
  - {want: Ready, conditions: [Available=True, Progressing=True NewReplicaSetAvailable]}
  - {want: Ready, conditions: [Available=True, Progressing=False AsExpected, Degraded=False]}
  - {want: Ready, conditions: [Available=True, Progressing=True RollingUpdateComplete]}
  - {want: Ready, conditions: [Synced=True]}
  - {want: Unobserved, conditions: [Ready=True], status: {observedGeneration: "1"}}
  - {want: Unobserved, conditions: [Ready=True @1], status: {observedGeneration: 2}}
  - {want: InProgress, conditions: ["Ready=True @1", "Synced=False Refused @2: too big"], says: too big}
  - {want: Unobserved, conditions: [Ready=True, Synced=True @1]}
  - {want: InProgress, conditions: [Ready=False @2, Stalled=True @1]}
  - {want: Unobserved, conditions: [Stalled=True], status: {observedGeneration: 1}}
  - {want: InProgress, conditions: [Ready=True, "Synced=False Tried: too big"], says: "Synced=False (Tried): too big"}
  - {want: InProgress, conditions: [Available=True, Healthy=False]}
  - {want: InProgress, conditions: [Available=True, Completed=False]}
  - {want: InProgress, conditions: [Ready=True, Degraded=True], says: Degraded=True}
  - {want: InProgress, conditions: [Ready=True, Reconciling=True]}
  - {want: InProgress, conditions: [Available=Unknown]}
  - {want: InProgress, conditions: [Available=True, Progressing=True ReplicaSetUpdated]}
  - {want: InProgress, conditions: [Available=True, Progressing=True WaitingForReady]}
  - {want: Failed, conditions: [Ready=True, "Stalled=True: bad size"], says: bad size}
  - {want: Failed, conditions: [Available=True, Progressing=False ProgressDeadlineExceeded], says: Deadline}
  - {want: Unknown, conditions: [Available=True, Progressing=True Steady], says: does not say}
  - {want: Unknown, status: {conditions: [3, {type: 4}]}, says: no Ready condition}
  - {want: Unknown}
  - {want: Held, spec: {running: false}, conditions: [Ready=False Stopped @2], says: spec.running}
  - {want: Held, spec: {replicas: 0}, conditions: [Available=False]}
  - {want: Held, spec: {powerState: Hibernating}, conditions: [Ready=False], says: "spec.powerState: Hibernating"}
  - {want: Ready, spec: {paused: false, replicas: 10, state: Running, onError: Stopped}, conditions: [Ready=True]}
  - {want: InProgress, spec: {stopped: true}, conditions: [Ready=True @1, Synced=False Denied @2]}
  - {want: Held, spec: {suspend: true}, conditions: [Stalled=True @1]}
  - {want: Held, spec: {paused: true}, conditions: [Synced=False ReconcilePaused @2]}
  - {want: InProgress, spec: {enabled: false}, conditions: [Ready=True @2, "Synced=False Denied @2: in use"], says: in use}
  - {want: InProgress, spec: {running: true}, conditions: [Ready=False Stopped]}

Rollout.argoproj.io:
  - {want: Ready, status: {observedGeneration: "2", phase: Healthy}}
  - {want: Unobserved, status: {observedGeneration: "1", phase: Healthy}}
  - {want: InProgress}
  - {want: InProgress, status: {observedGeneration: "2", phase: Progressing}, conditions: [Available=True]}
  - want: Ready
    annotations: &fifth {rollout.argoproj.io/workload-generation: "5"}
    spec: &referring {workloadRef: {name: web}}
    status: {observedGeneration: "2", phase: Healthy, workloadObservedGeneration: "5"}
  - {want: Unobserved, annotations: *fifth, spec: *referring, status: {observedGeneration: "2", phase: Healthy, workloadObservedGeneration: "4"}}
  - {want: Unobserved, annotations: *fifth, spec: *referring, status: {observedGeneration: "2", phase: Degraded, workloadObservedGeneration: "4"}}
  - {want: Failed, status: {observedGeneration: "2", phase: Paused, pauseConditions: [{reason: InconclusiveAnalysisRun}]}}
  - {want: Failed, status: {observedGeneration: "2", phase: Degraded, message: RolloutAborted}, conditions: [Available=True], says: RolloutAborted}
  - {want: Held, spec: {paused: true}, status: {observedGeneration: "2", phase: Paused}}
  - want: Held
    spec: &steps {strategy: {canary: {steps: [{pause: {duration: 10}}, {pause: {}}]}}}
    status: {observedGeneration: "2", phase: Paused, currentStepIndex: 1, pauseConditions: [{reason: CanaryPauseStep}]}
    says: promoted
  - {want: InProgress, spec: *steps, status: {observedGeneration: "2", phase: Paused, currentStepIndex: 0, pauseConditions: [{reason: CanaryPauseStep}]}}
  - {want: Unobserved, spec: *steps, status: {observedGeneration: "1", phase: Paused, currentStepIndex: 1, pauseConditions: [{reason: CanaryPauseStep}]}}
  - want: Held
    spec: {strategy: {blueGreen: {autoPromotionEnabled: false}}}
    status: {observedGeneration: "2", phase: Paused, pauseConditions: [{reason: BlueGreenPause}]}

Application.argoproj.io:
  - want: Ready
    spec: &automated {source: {targetRevision: v2}, syncPolicy: {automated: {}}}
    status: {sync: {status: Synced, comparedTo: {source: {targetRevision: v2}}}, health: {status: Healthy}}
  - want: Ready
    spec: {sources: [{targetRevision: v2}, {}]}
    status: {sync: {status: Synced, comparedTo: {source: {repoURL: ""}, sources: [{targetRevision: v2}, {}]}}, health: {status: Healthy}}
  - {want: InProgress, spec: *automated, status: {sync: {status: Synced, comparedTo: {source: {targetRevision: v1}}}, health: {status: Healthy}}}
  - {want: InProgress, spec: *automated, status: {sync: {status: Synced}, health: {status: Degraded}}, says: "health.status: Degraded"}
  - {want: InProgress, spec: *automated, conditions: ["ComparisonError: no such path"], says: no such path}
  - want: Failed
    spec: *automated
    status: {sync: {status: OutOfSync, revision: b}, operationState: {phase: Failed, message: denied, syncResult: {revision: b, source: {targetRevision: v2}}}}
    says: denied
  - want: InProgress
    spec: *automated
    status: {sync: {status: OutOfSync, revision: b}, operationState: {phase: Failed, syncResult: {revision: a, source: {targetRevision: v2}}}}
  - {want: Held, spec: {source: {}}, status: {sync: {status: OutOfSync}}, says: no automated sync}
  - {want: Held, annotations: {argocd.argoproj.io/skip-reconcile: "true"}}

HelmRelease.helm.toolkit.fluxcd.io:
  - {want: Ready, status: {observedGeneration: 2}, conditions: [Ready=True UpgradeSucceeded @2]}
  - {want: Unobserved, status: {observedGeneration: -1}}
  - {want: InProgress, status: {observedGeneration: 1}, conditions: [Ready=Unknown Progressing @2, Reconciling=True @2]}
  - {want: Failed, status: {observedGeneration: 2}, conditions: [Ready=False @2, Stalled=True RetriesExceeded @2], says: RetriesExceeded}
  - {want: Held, spec: {suspend: true}, status: {observedGeneration: 1}}

Kustomization.kustomize.toolkit.fluxcd.io:
  - {want: Ready, status: {observedGeneration: 2}, conditions: [Ready=True @2]}
  - {want: InProgress, status: {observedGeneration: 2}, conditions: [Ready=Unknown Progressing @2]}
  - {want: InProgress, status: {observedGeneration: 1}, conditions: ["Ready=False BuildFailed @2: no such file"], says: no such file}
  - {want: Failed, status: {observedGeneration: 1}, conditions: [Ready=False @2, Stalled=True AccessDenied @2]}
  - {want: Held, spec: {suspend: true}}

Subscription.operators.coreos.com:
  - {want: Ready, status: {state: AtLatestKnown, currentCSV: b, installedCSV: b}, conditions: [CatalogSourcesUnhealthy=False]}
  - {want: InProgress, status: {state: UpgradePending, currentCSV: b, installedCSV: a}, conditions: [InstallPlanPending=True Installing]}
  - {want: InProgress, status: {state: AtLatestKnown}, conditions: ["ResolutionFailed=True: no such channel"], says: no such channel}
  - {want: Failed, status: {state: UpgradePending}, conditions: [InstallPlanFailed=True]}
  - {want: Held, status: {state: UpgradePending}, conditions: [InstallPlanPending=True RequiresApproval]}

ExternalSecret.external-secrets.io:
  - {want: Ready, status: {syncedResourceVersion: 2-ab}, conditions: [Ready=True SecretSynced]}
  - {want: InProgress}
  - {want: InProgress, spec: {refreshInterval: 1h}, status: {syncedResourceVersion: 1-ab}, conditions: [Ready=True]}
  - {want: InProgress, spec: {refreshInterval: 0s, refreshPolicy: OnChange}, status: {syncedResourceVersion: 1-ab}, conditions: [Ready=True]}
  - {want: InProgress, conditions: ["Ready=False SecretSyncedError: no such key"], says: no such key}
  - {want: Held, spec: {refreshInterval: "0"}, status: {syncedResourceVersion: 1-ab}, conditions: [Ready=True]}
  - {want: Held, spec: {refreshPolicy: CreatedOnce}, status: {syncedResourceVersion: 1-ab}, conditions: [Ready=True]}

SealedSecret.bitnami.com:
  - {want: Ready, status: {observedGeneration: 2}, conditions: [Synced=True]}
  - {want: Unobserved, status: {observedGeneration: 1}, conditions: [Synced=True]}
  - {want: InProgress, status: {observedGeneration: 2}, conditions: ["Synced=False: the object has been modified"]}
  - {want: Failed, status: {observedGeneration: 2}, conditions: ["Synced=False: no key could decrypt secret"], says: decrypt}
  - {want: Unknown}

Certificate.cert-manager.io:
  - {want: Ready, conditions: [Ready=True @2]}
  - {want: Ready, conditions: [Ready=True @2, Issuing=False Failed @2]}
  - {want: Unobserved, conditions: [Ready=True @1]}
  - {want: InProgress, conditions: [Ready=False DoesNotExist @2, Issuing=True @2]}
  - {want: InProgress, conditions: [Ready=False @2, Issuing=False Failed @1]}
  - {want: InProgress, conditions: [Ready=False @2, Issuing=False Issued @2]}
  - {want: Failed, conditions: [Ready=False @2, "Issuing=False Failed @2: rate limited"], says: rate limited}

ScaledObject.keda.sh:
  - {want: Ready, conditions: [Ready=True, Active=False, Fallback=False, Paused=Unknown]}
  - {want: InProgress, conditions: [Ready=Unknown]}
  - {want: InProgress, conditions: ["Ready=False ScaledObjectCheckFailed: no such target"], says: no such target}
  - {want: Held, annotations: {autoscaling.keda.sh/paused-replicas: "0"}, conditions: [Ready=Unknown]}

GatewayClass.gateway.networking.k8s.io:
  - {want: Ready, conditions: [Accepted=True @2]}
  - {want: InProgress, conditions: [Accepted=Unknown Pending]}
  - {want: Failed, conditions: [Accepted=False Unsupported @2]}

Gateway.gateway.networking.k8s.io:
  - {want: Ready, conditions: [Accepted=True @2, Programmed=True @2]}
  - {want: InProgress, conditions: [Accepted=True @1, Programmed=True @1]}
  - {want: InProgress, conditions: [Accepted=Unknown Pending, Programmed=Unknown Pending]}
  - want: InProgress
    conditions: [Accepted=True @2, Programmed=True @2]
    status: {listeners: [{conditions: [{type: ResolvedRefs, status: "False", reason: InvalidCertificateRef}]}]}
    says: InvalidCertificateRef
  - {want: Failed, conditions: [Accepted=False UnsupportedAddress @2]}
  - {want: Held, conditions: [Accepted=True @2, Programmed=False AddressNotAssigned @2]}

HTTPRoute.gateway.networking.k8s.io:
  - want: Ready
    spec: &public {parentRefs: [{name: public}]}
    status:
      parents:
        - {parentRef: {name: public}, conditions: [{type: Accepted, status: "True", observedGeneration: 2}]}
        - {parentRef: {name: former}, conditions: [{type: Accepted, status: "False", observedGeneration: 1}]}
  - {want: InProgress, spec: *public, status: {parents: [{parentRef: {name: public}, conditions: [{type: Accepted, status: "True", observedGeneration: 1}]}]}}
  - want: InProgress
    spec: *public
    status: {parents: [{parentRef: {name: public}, conditions: [{type: ResolvedRefs, status: "False", reason: BackendNotFound}]}]}
    says: BackendNotFound
  - want: Failed
    spec: *public
    status: {parents: [{parentRef: {name: public}, conditions: [{type: Accepted, status: "False", reason: UnsupportedValue, observedGeneration: 2}]}]}
  - {want: Held, spec: *public, says: has not reported}
  - want: Held
    spec: &two {parentRefs: [{name: public}, {name: typo}]}
    status: {parents: [{parentRef: {name: public}, conditions: [{type: Accepted, status: "True", observedGeneration: 2}]}]}
  - {want: InProgress, spec: *two, status: {parents: [{parentRef: {name: public}, conditions: [{type: Accepted, status: "False"}]}]}}

Cluster.postgresql.cnpg.io:
  - {want: Ready, spec: {instances: 3}, status: {phase: Cluster in healthy state, readyInstances: 3}}
  - {want: InProgress, spec: {instances: 3}, status: {phase: Cluster in healthy state, readyInstances: 2}}
  - {want: InProgress, status: {phase: Upgrading cluster, readyInstances: 1}, conditions: [Ready=True], says: Upgrading}
  - {want: Failed, status: {phase: Cluster is unrecoverable and needs manual intervention}}
  - {want: Held, annotations: {cnpg.io/hibernation: "on"}, conditions: [Ready=False]}
  - {want: Held, status: {phase: Waiting for user action}}

Prometheus.monitoring.coreos.com:
  - {want: Ready, status: {replicas: 2, updatedReplicas: 2}, conditions: [Available=True @2, Reconciled=True @2]}
  - {want: InProgress, status: {replicas: 2, updatedReplicas: 1}, conditions: [Available=True @2, Reconciled=True @2]}
  - {want: InProgress, conditions: [Available=Degraded @2, Reconciled=True @2]}
  - {want: InProgress, conditions: [Available=True @2, "Reconciled=False ReconciliationFailed @2: bad config"], says: bad config}
  - {want: Held, spec: {paused: true}, conditions: [Available=False @1]}
  - {want: Unknown}

Provider.pkg.crossplane.io:
  - {want: Ready, conditions: [Installed=True, Healthy=True]}
  - {want: InProgress, conditions: [Installed=False UnpackingPackage]}
  - {want: InProgress, conditions: [Installed=True, Healthy=False UnhealthyPackageRevision], says: Unhealthy}
  - {want: Held, annotations: {crossplane.io/paused: "true"}, conditions: [Synced=False ReconcilePaused]}

CompositeResourceDefinition.apiextensions.crossplane.io:
  - {want: Ready, conditions: [Established=True]}
  - {want: InProgress, conditions: [Established=True, Offered=False]}

Bucket.s3.aws.upbound.io:
  - {want: Ready, spec: &managed {forProvider: {}}, conditions: [Ready=True, Synced=True]}
  - {want: InProgress, spec: *managed}
  - {want: InProgress, spec: *managed, conditions: [Ready=True, "Synced=False ReconcileError: denied"], says: denied}
  - {want: InProgress, spec: *managed, conditions: [Ready=True, Synced=True, LastAsyncOperation=False AsyncUpdateFailure]}
  - {want: Held, spec: *managed, annotations: {crossplane.io/paused: "true"}, conditions: [Synced=False ReconcilePaused @2]}

ProviderConfig.aws.upbound.io:
  - {want: Unknown, status: {users: 3}}

Service.serving.knative.dev:
  - {want: Ready, status: {observedGeneration: 2}, conditions: [Ready=True]}
  - {want: InProgress, status: {observedGeneration: 2}, conditions: [Ready=Unknown]}
  - {want: InProgress, status: {observedGeneration: 2}, conditions: ["Ready=False RevisionFailed: 0/3 nodes are available"]}
  - want: Failed
    status: {observedGeneration: 2}
    conditions: [Ready=False RevisionMissing, "ConfigurationsReady=False RevisionFailed: Unable to fetch image"]

DeploymentConfig.apps.openshift.io:
  - want: Ready
    spec: {replicas: 2}
    status: {observedGeneration: 2, replicas: 2, updatedReplicas: 2, availableReplicas: 2}
    conditions: [Available=True, Progressing=True NewReplicationControllerAvailable]
  - {want: InProgress, status: {observedGeneration: 2}, conditions: [Available=True, Progressing=True ReplicationControllerUpdated]}
  - {want: Failed, status: {observedGeneration: 2}, conditions: [Available=True, Progressing=False RolloutCancelled]}
  - {want: Held, spec: {replicas: 0}}
  - {want: Held, spec: {triggers: []}, says: no ConfigChange trigger}
  - {want: Held, spec: &byImage {triggers: [{type: ImageChange}]}, conditions: [Progressing=True NewReplicationControllerAvailable]}
  - {want: InProgress, spec: *byImage, conditions: [Progressing=True ReplicationControllerUpdated]}
