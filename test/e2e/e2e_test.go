package e2e

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-kz/kubectl-kz/test/cluster/node"
	"github.com/kubectl-kz/kubectl-kz/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m, 8) }

func TestScenarios(t *testing.T) {
	h := harness.New(t)
	t.Run("manual", func(t *testing.T) {
		t.Parallel()
		runManual(t, h)
	})
	t.Run("clusters", func(t *testing.T) {
		t.Parallel()
		second := harness.NewOnOwnCluster(t)
		runScenarios(t, h, "testdata/clusters", func(env *testscript.Env) error { return addContexts(t, env, second) })
	})
	t.Run("damaged", func(t *testing.T) {
		t.Parallel()
		runScenarios(t, harness.NewOnOwnCluster(t), "testdata/damaged")
	})
	runScenarios(t, h, "testdata")
}

func TestEveryNamespaceAtOnce(t *testing.T) {
	runScenarios(t, harness.NewOnOwnCluster(t), "testdata/alone")
}

func runScenarios(t *testing.T, h *harness.Harness, dir string, moreSetUp ...func(*testscript.Env) error) {
	t.Helper()
	_, noTestNode := h.Client.CoreV1().Nodes().Get(t.Context(), node.Name, metav1.GetOptions{})
	conditions := map[string]bool{"audit": h.AuditLog != "", "testnode": noTestNode == nil}
	testscript.Run(t, testscript.Params{
		Dir:                 dir,
		RequireExplicitExec: true,
		RequireUniqueNames:  true,
		Setup: func(env *testscript.Env) error {
			err := setUp(t.Context(), h, env)
			for i := 0; err == nil && i < len(moreSetUp); i++ {
				err = moreSetUp[i](env)
			}
			return err
		},
		Condition: func(name string) (bool, error) {
			if holds, known := conditions[name]; known {
				return holds, nil
			}
			return false, fmt.Errorf("unknown condition %q", name)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":      command("CODES PROGRAM ARG...", 2, (*scenario).exits),
			"eventually": command("[-for DURATION] [-stdout REGEXP] [!] PROGRAM ARG...", 1, (*scenario).eventually),
			"terminal":   command("CODES ANSWER PROGRAM ARG...", 3, (*scenario).terminal),
			"start":      command("NAME PROGRAM ARG...", 2, (*scenario).start),
			"converse":   command("NAME PROGRAM ARG...", 2, (*scenario).converse),
			"answer":     command("NAME TEXT", 2, (*scenario).answer),
			"await":      command("NAME REGEXP", 2, (*scenario).await),
			"signal":     command("NAME SIGNAL", 2, (*scenario).signal),
			"finish":     command("NAME CODES", 2, (*scenario).finish),
			"json":       checkJSON,
			"capture":    command("VARIABLE [FILE EXPRESSION]", 1, (*scenario).capture),
			"replace":    command("FILE OLD NEW", 3, (*scenario).replace),
			"copydir":    command("FROM TO", 2, (*scenario).copyDir),
			"restore":    command("FILE", 1, (*scenario).restore),
			"keypair":    command("NAME ed25519|ecdsa", 2, (*scenario).keyPair),
			"webhook":    command("FILE", 1, (*scenario).webhook),
			"mark":       command("", 0, (*scenario).mark),
			"writes":     command("", 0, (*scenario).writes),
			"requests":   command("", 0, (*scenario).requests),
		},
	})
}

// scenario is the state of one running script.
type scenario struct {
	*testscript.TestScript
	harness     *harness.Harness
	workspace   *harness.Workspace
	background  map[string]*process
	auditOffset int64
}

type scenarioKey struct{}

func scenarioOf(ts *testscript.TestScript) *scenario {
	s := ts.Value(scenarioKey{}).(*scenario)
	s.TestScript = ts
	return s
}

func command(usage string, leastArgs int, run func(*scenario, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < leastArgs {
			ts.Fatalf("this command takes no leading ! and these arguments: %s", usage)
		}
		run(scenarioOf(ts), args)
	}
}

func setUp(ctx context.Context, h *harness.Harness, env *testscript.Env) error {
	// The home lies outside $WORK, so that a scenario can make that a clean Git repository.
	home, err := os.MkdirTemp("", "kz-home-")
	if err != nil {
		return err
	}
	env.Defer(func() { _ = os.RemoveAll(home) })
	workspace, err := h.NewWorkspace(ctx, strings.TrimPrefix(filepath.Base(env.WorkDir), "script-"), home)
	if err != nil {
		return err
	}
	env.Defer(func() {
		if err := errors.Join(validateRecords(h, workspace), workspace.Remove(context.WithoutCancel(ctx))); err != nil {
			env.T().Fatal("after the scenario: ", err)
		}
	})
	env.Vars = append(env.Vars, workspace.Env...)
	env.Setenv("CHECKOUT", harness.Root())
	env.Values[scenarioKey{}] = &scenario{harness: h, workspace: workspace, background: map[string]*process{}, auditOffset: -1}
	return fillInNamespace(env.WorkDir, workspace.Namespace)
}

func validateRecords(h *harness.Harness, workspace *harness.Workspace) error {
	paths, err := filepath.Glob(filepath.Join(workspace.State, "kubectl-kz", "*.json"))
	errs := []error{err}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err == nil {
			_, err = h.ParseRecord(text)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", path, err))
		}
	}
	return errors.Join(errs...)
}

func fillInNamespace(dir, namespace string) error {
	replacer := strings.NewReplacer("$NAMESPACE", namespace, "${NAMESPACE}", namespace)
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return os.WriteFile(path, []byte(replacer.Replace(string(content))), 0o600)
	})
}
