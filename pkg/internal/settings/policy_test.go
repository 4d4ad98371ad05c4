package settings_test

import (
	"strings"
	"testing"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/policy"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/settings"
)

func TestEveryPolicyCanBeTurnedOn(t *testing.T) {
	if _, err := settings.Parse(settings.FileName, []byte("policies: ["+strings.Join(policy.Names(), ", ")+"]")); err != nil {
		t.Error(err)
	}
}
