package fieldspecs

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// libraryDefaults reads the defaults from the source of the pinned module, where they are raw strings.
func libraryDefaults(t *testing.T) *Config {
	t.Helper()
	module, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/kustomize/api").Output()
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	for name := range strings.FieldsSeq("nameprefix namesuffix commonlabels metadatalabels templatelabels metadatalabels " +
		"commonannotations namespace varreference namereference images replicas") {
		source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(module)), "internal/konfig/builtinpluginconsts", name+".go"))
		if err != nil {
			t.Fatal(err)
		}
		parts := strings.Split(string(source), "`")
		text.WriteString(parts[len(parts)-2] + "\n")
	}
	config, err := Parse([]byte(text.String()))
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func facts(config *Config) []string {
	var lines []string
	for i, list := range config.lists() {
		for _, spec := range *list {
			lines = append(lines, string(rune('A'+i))+" "+spec.String())
		}
	}
	for _, referred := range config.NameReference {
		for _, spec := range referred.Referrers {
			lines = append(lines, referred.String()+" "+spec.String())
		}
	}
	slices.Sort(lines)
	return lines
}

func TestDefaultsAreTheLibrarys(t *testing.T) {
	library, own := libraryDefaults(t), NewMerger().Default
	want, got := facts(library), facts(own)
	if !slices.Equal(got, want) {
		t.Errorf("missing: %q\nextra: %q",
			slices.DeleteFunc(slices.Clone(want), func(fact string) bool { return slices.Contains(got, fact) }),
			slices.DeleteFunc(slices.Clone(got), func(fact string) bool { return slices.Contains(want, fact) }))
	}
	// A label is one node in all its places, so their order can show in the output.
	if !slices.Equal(own.CommonLabels, library.CommonLabels) {
		t.Error("the specs for commonLabels are in another order")
	}
}

func TestMergeRefusesSpecsThatDisagree(t *testing.T) {
	merger := NewMerger()
	added, err := Parse([]byte("replicas: [{kind: Deployment, path: spec/replicas, create: false}]"))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := merger.Merge(merger.Default, added); err == nil || !strings.Contains(err.Error(), "spec/replicas") {
		t.Errorf("got %v, want an error that names the path", err)
	}
}
