package release

import (
	"math"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

func quota(name corev1.ResourceName, used, hard string) corev1.ResourceQuota {
	return corev1.ResourceQuota{
		Spec:   corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{name: resource.MustParse(hard)}},
		Status: corev1.ResourceQuotaStatus{Used: corev1.ResourceList{name: resource.MustParse(used)}},
	}
}

func TestQuotaLeft(t *testing.T) {
	one := func(kind string, action record.Action, generated bool) []*changeset.Entry {
		return []*changeset.Entry{{Ref: manifest.Ref{Kind: kind}, Action: action, Generated: generated}}
	}
	sixLeft := []corev1.ResourceQuota{quota("configmaps", "4", "10")}
	tests := map[string]struct {
		quotas  []corev1.ResourceQuota
		entries []*changeset.Entry
		count   int64
	}{
		"no quota":                    {nil, nil, math.MaxInt32},
		"a quota on another kind":     {[]corev1.ResourceQuota{quota("secrets", "1", "1")}, nil, math.MaxInt32},
		"the tightest counts":         {append([]corev1.ResourceQuota{quota("count/configmaps", "4", "5")}, sixLeft...), nil, 1},
		"over the quota already":      {[]corev1.ResourceQuota{quota("configmaps", "4", "3")}, nil, -1},
		"an object of another kind":   {sixLeft, one("Secret", record.Create, true), 6},
		"an update takes no room":     {sixLeft, one("ConfigMap", record.Update, false), 6},
		"a new one":                   {sixLeft, one("ConfigMap", record.Create, false), 5},
		"the next generation":         {sixLeft, one("ConfigMap", record.Unchanged, true), 5},
		"a new one, and the next one": {sixLeft, one("ConfigMap", record.Create, true), 4},
	}
	for name, test := range tests {
		if count := quotaLeft(test.quotas, test.entries, manifest.ConfigMap, corev1.ResourceConfigMaps); count != test.count {
			t.Errorf("%s: got %d, want %d", name, count, test.count)
		}
	}
}
