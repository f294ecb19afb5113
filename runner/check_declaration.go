package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/untrusted"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// testsFile is where in its outbox an agent declares something of the tests.
const testsFile = "tests.json"

// readDeclaration follows each run of a coding agent. One that cannot be read
// is none: the agent is asked again if it matters.
func (e *execution) readDeclaration() {
	var declared struct {
		Changed string `json:"changed"`
		Failing string `json:"failing"`
	}
	if outbox, err := os.OpenRoot(e.outbox); err == nil {
		defer outbox.Close()
		_ = json.Unmarshal(untrusted.ReadStart(outbox, testsFile, maxDetail), &declared)
		_ = outbox.RemoveAll(testsFile) // at worst it is read again
	}
	e.mustFail = e.sanitize(declared.Failing, maxReason)
	if reason := e.sanitize(declared.Changed, maxReason); reason != "" {
		e.whyChanged = reason
	}
}

// bindDeclaration follows the commit of the work that was declared. The reason then
// stands for the tests as they are now, and not for what a later agent does to them.
func (e *execution) bindDeclaration(ctx context.Context) error {
	reason := e.whyChanged
	if reason == "" {
		return nil
	}
	e.whyChanged = ""
	change, versions, err := e.compareTests(ctx)
	if err != nil || change.Altered == nil {
		return err
	}
	if earlier := e.result.Declared; earlier != nil && !strings.Contains(reason, earlier.Reason) {
		reason = lastLines(earlier.Reason+"\n"+reason, 2*maxReason)
	}
	e.result.Declared = &job.Declaration{Reason: reason, Versions: versions[:min(len(versions), job.MaxDeclared)]}
	return nil
}

// isDeclared reports whether an agent gave its reason for these versions of the tests.
// It takes the server's word in a job that only checks: its files are a part of the work that was declared.
func (e *execution) isDeclared(versions []string) bool {
	declared := e.result.Declared
	return declared != nil && (e.job.CheckOnly || len(declared.Versions) >= job.MaxDeclared ||
		!slices.ContainsFunc(versions, func(version string) bool { return !slices.Contains(declared.Versions, version) }))
}

func (e *execution) howToDeclare(key, value string) string {
	return fmt.Sprintf(`write {%q: %q} to `+"`%s`", key, value, filepath.Join(e.outbox, testsFile))
}

func (e *execution) declarationPrompt() string {
	return "If the work needs that, as when it asks for other behaviour or names, or the check has a threshold of coverage, " + e.howToDeclare("changed", "why they had to change") +
		". Reviewers will see your reason. Otherwise put the tests back, and make the code pass them."
}
