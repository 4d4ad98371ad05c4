package fieldspecs

import (
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
)

// The library keeps its defaults to itself. These tables hold the same facts, oddities included, and a test compares them.
// A kind is written Kind, group/Kind or group/version/Kind; the core group is empty.

const (
	anyKind   = ""
	podSpec   = "spec/template/spec/"
	rbac      = "rbac.authorization.k8s.io/"
	admission = "admissionregistration.k8s.io/"
)

func defaults() *Config {
	templates := slices.Concat(
		created(anyKind, "metadata/labels"),
		created("/v1/ReplicationController Deployment ReplicaSet DaemonSet apps/StatefulSet batch/Job", "spec/template/metadata/labels"),
		created("apps/StatefulSet", "spec/volumeClaimTemplates[]/metadata/labels"),
		created("batch/CronJob", "spec/jobTemplate/metadata/labels", "spec/jobTemplate/spec/template/metadata/labels"),
	)
	return &Config{
		NamePrefix: existing(anyKind, "metadata/name"),
		NameSuffix: existing(anyKind, "metadata/name"),
		Namespace: slices.Concat(
			created("Namespace", "metadata/name"),
			created("apiregistration.k8s.io/APIService", "spec/service/namespace"),
			existing("apiextensions.k8s.io/CustomResourceDefinition", "spec/conversion/webhook/clientConfig/service/namespace"),
		),
		CommonLabels:   slices.Concat(selectors(), templates),
		TemplateLabels: templates,
		CommonAnnotations: slices.Concat(
			created(anyKind, "metadata/annotations"),
			created("/v1/ReplicationController Deployment ReplicaSet DaemonSet StatefulSet batch/Job", "spec/template/metadata/annotations"),
			created("batch/CronJob", "spec/jobTemplate/metadata/annotations", "spec/jobTemplate/spec/template/metadata/annotations"),
		),
		VarReference:  varReferences(),
		Images:        created(anyKind, "{spec,spec/template/spec}/{containers[]/image,initContainers[]/image,volumes[]/image/reference}"),
		Replicas:      created("Deployment ReplicationController ReplicaSet StatefulSet", "spec/replicas"),
		NameReference: slices.Concat(configReferences(), otherReferences()),
	}
}

func selectors() types.FsSlice {
	scheduling := []string{
		podSpec + "affinity/{podAffinity,podAntiAffinity}/{preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm," +
			"requiredDuringSchedulingIgnoredDuringExecution}/labelSelector/matchLabels",
		podSpec + "topologySpreadConstraints/labelSelector/matchLabels",
	}
	return slices.Concat(
		created("/v1/Service /v1/ReplicationController", "spec/selector"),
		created("Deployment", "spec/selector/matchLabels"),
		existing("apps/Deployment", scheduling...),
		created("ReplicaSet DaemonSet apps/StatefulSet", "spec/selector/matchLabels"),
		existing("apps/StatefulSet", scheduling...),
		existing("batch/Job", "spec/selector/matchLabels"),
		existing("batch/CronJob", "spec/jobTemplate/spec/selector/matchLabels"),
		existing("policy/PodDisruptionBudget", "spec/selector/matchLabels"),
		existing("networking.k8s.io/NetworkPolicy", "{spec,spec/ingress/from,spec/egress/to}/podSelector/matchLabels"),
	)
}

func varReferences() types.FsSlice {
	return slices.Concat(
		inPods("CronJob DaemonSet Deployment Job Pod ReplicaSet StatefulSet", "{containers,initContainers}/{args,command,env/value,volumeMounts/mountPath}"),
		inPods("DaemonSet Deployment Job Pod ReplicaSet", "volumes/nfs/server"),
		existing("CronJob", "spec/jobTemplate/spec/template/volumes/nfs/server"),
		existing("StatefulSet", "spec/volumeClaimTemplates/spec/nfs/server"),
		existing("PersistentVolume", "spec/nfs/server"),
		existing("Deployment", "spec/template/metadata/annotations"),
		existing("Ingress", "spec/{rules/host,tls/hosts,tls/secretName}"),
		existing("Service", "spec/ports/{port,targetPort}"),
		existing(anyKind, "metadata/{labels,annotations}"),
	)
}

func configReferences() []Referred {
	const users = "/v1/Pod PodTemplate Deployment ReplicaSet DaemonSet StatefulSet Job CronJob"
	return []Referred{
		referred("/v1/ConfigMap",
			inPods(users, "{volumes,volumes/projected/sources}/configMap/name",
				"{containers,initContainers}/{env/valueFrom/configMapKeyRef,envFrom/configMapRef}/name"),
			existing("Node", "spec/configSource/configMap"),
			existing("Role ClusterRole", "rules/resourceNames"),
			existing("Ingress", `metadata/annotations/nginx.ingress.kubernetes.io\/fastcgi-params-configmap`)),
		referred("/v1/Secret",
			inPods(users, "volumes/{secret/secretName,projected/sources/secret/name}", "imagePullSecrets/name",
				"{containers,initContainers}/{env/valueFrom/secretKeyRef,envFrom/secretRef}/name"),
			existing("Ingress", "spec/tls/secretName", `metadata/annotations/ingress.kubernetes.io\/auth-secret`,
				`metadata/annotations/nginx.ingress.kubernetes.io\/{auth-secret,auth-tls-secret}`, "spec/tls/secretName"),
			existing("ServiceAccount", "imagePullSecrets/name"),
			existing("StorageClass", "parameters/{secretName,adminSecretName,userSecretName,secretRef}"),
			existing("Role ClusterRole", "rules/resourceNames"),
			inPods("serving.knative.dev/v1/Service", "containers/env/valueFrom/secretKeyRef/name"),
			existing("PersistentVolume", "spec/azureFile/secretName")),
	}
}

func otherReferences() []Referred {
	const workloads = "Pod StatefulSet Deployment ReplicationController CronJob Job DaemonSet"
	scaled := existing("HorizontalPodAutoscaler", "spec/scaleTargetRef/name")
	return []Referred{
		referred("Deployment", scaled), referred("ReplicationController", scaled),
		referred("ReplicaSet", scaled), referred("StatefulSet", scaled),
		referred("/v1/Service",
			existing("apps/StatefulSet", "spec/serviceName"),
			existing("Ingress", "spec/rules/http/paths/backend/{serviceName,service/name}", "spec/{backend/serviceName,defaultBackend/service/name}"),
			existing("apiregistration.k8s.io/APIService", "spec/service/name"),
			existing(admission+"ValidatingWebhookConfiguration "+admission+"MutatingWebhookConfiguration", "webhooks/clientConfig/service")),
		referred(rbac+"Role", existing(rbac+"RoleBinding", "roleRef/name")),
		referred(rbac+"ClusterRole", existing(rbac+"RoleBinding "+rbac+"ClusterRoleBinding", "roleRef/name")),
		referred("/v1/ServiceAccount", existing(rbac+"RoleBinding "+rbac+"ClusterRoleBinding", "subjects"), inPods(workloads, "serviceAccountName")),
		referred("/v1/PersistentVolumeClaim", inPods(workloads, "volumes/persistentVolumeClaim/claimName")),
		referred("/v1/PersistentVolume", existing("PersistentVolumeClaim", "spec/volumeName"), existing("ClusterRole", "rules/resourceNames")),
		referred("storage.k8s.io/v1/StorageClass",
			existing("PersistentVolume PersistentVolumeClaim", "spec/storageClassName"),
			existing("StatefulSet", "spec/volumeClaimTemplates/spec/storageClassName")),
		referred("scheduling.k8s.io/v1/PriorityClass", inPods(workloads, "priorityClassName")),
		// No object has this group, so these references are never updated.
		referred("networking.k8s.io/v1/v1/IngressClass", existing("Ingress", "spec/ingressClassName")),
		referred(admission+"ValidatingAdmissionPolicy", existing(admission+"ValidatingAdmissionPolicyBinding", "spec/policyName")),
	}
}

func referred(kind string, referrers ...types.FsSlice) Referred {
	return Referred{Gvk: parseKind(kind), Referrers: slices.Concat(referrers...)}
}

// existing returns specs for each of the kinds and paths. A path may hold {alternatives,like,these}.
func existing(kinds string, paths ...string) types.FsSlice {
	var specs types.FsSlice
	for kind := range strings.SplitSeq(kinds, " ") {
		for _, pattern := range paths {
			for _, path := range expand(pattern) {
				specs = append(specs, types.FieldSpec{Gvk: parseKind(kind), Path: path})
			}
		}
	}
	return specs
}

// created is like existing, for fields that are added where they are missing.
func created(kinds string, paths ...string) types.FsSlice {
	specs := existing(kinds, paths...)
	for i := range specs {
		specs[i].CreateIfNotPresent = true
	}
	return specs
}

// inPods is like existing, for paths that start at each kind's Pod spec.
func inPods(kinds string, paths ...string) types.FsSlice {
	specs := existing(kinds, paths...)
	for i, spec := range specs {
		switch spec.Kind {
		case "Pod":
			specs[i].Path = "spec/" + spec.Path
		case "PodTemplate":
			specs[i].Path = "template/spec/" + spec.Path
		case "CronJob":
			specs[i].Path = "spec/jobTemplate/" + podSpec + spec.Path
		default:
			specs[i].Path = podSpec + spec.Path
		}
	}
	return specs
}

func expand(pattern string) []string {
	head, rest, found := strings.Cut(pattern, "{")
	if !found {
		return []string{pattern}
	}
	alternatives, rest, _ := strings.Cut(rest, "}")
	var paths []string
	for alternative := range strings.SplitSeq(alternatives, ",") {
		for _, tail := range expand(rest) {
			paths = append(paths, head+alternative+tail)
		}
	}
	return paths
}

func parseKind(text string) resid.Gvk {
	parts := strings.Split(text, "/")
	last := len(parts) - 1
	if last < 2 {
		return resid.Gvk{Group: strings.Join(parts[:last], ""), Kind: parts[last]}
	}
	return resid.Gvk{Group: strings.Join(parts[:last-1], "/"), Version: parts[last-1], Kind: parts[last]}
}
