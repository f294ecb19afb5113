package browser

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/demo"
	"github.com/agentharness/agent-harness/internal/test/scriptedtest"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

func TestMain(m *testing.M) { story.Main(m) }

// serveDemo returns the link that the demo prints.
func serveDemo(t *testing.T) string {
	agent := scriptedtest.Command(t)
	output, out := io.Pipe()
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() {
		ended <- demo.Run(ctx, out, standin.GitHub, agent[:len(agent)-1], "127.0.0.1:0")
		out.Close()
	}()
	t.Cleanup(func() { stop(); output.Close(); require.NoError(t, <-ended) })
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if strings.Contains(lines.Text(), "#token=") {
			return strings.TrimSpace(lines.Text())
		}
	}
	require.FailNow(t, "the demo printed no link")
	return ""
}

func TestThePagesOfTheDemo(t *testing.T) {
	b := openTab(t)
	link := serveDemo(t)
	site, token, _ := strings.Cut(link, "#token=")

	b.visit(link)
	b.sees("The bot is healthy", "T005 Print a report", "Working on 1 job", "in conflict", "currency.txt", "The spec does not say which bank")
	require.Equal(t, site, eval[string](b, "location.href"), "the token leaves the address bar")
	b.inspect("overview")

	// A running job's page follows it, and keeps the focus and what was unfolded.
	b.choose("T005 Print a report")
	b.choose("cat specs/002-reports/spec.md")
	calls := eval[string](b, "String(document.querySelectorAll('.call').length)")
	b.until("document.querySelectorAll('.call').length > " + calls)
	require.True(t, eval[bool](b, "document.activeElement.parentElement.open"))
	b.sees("Live log", "The ledger says where the money went.")
	b.inspect("run-live")

	b.choose("team/ledger")
	b.sees("Chains", "in conflict", "4 of 7 tasks", "2 of 2 tasks", "Add a licence")
	require.Equal(t, 2, eval[int](b, "document.querySelectorAll('.fork').length"), "the two branches of the fork")
	b.inspect("repo")

	b.choose("T006 Export a statement")
	b.sees("The agent says that this needs a person.", "/harness retry")
	b.inspect("run-blocked")

	b.choose("Overview")
	b.choose("T004 Add up the entries")
	b.sees("FAIL total.sh printed 0", "Repairing", "ok   total.sh adds up", "Verified, at attempt 2", "1 file changed", "40,630", "$0.18", "Recording")
	b.inspect("run-done")

	// The demo's repository is public, so the run's key alone opens a summary, and nothing else.
	run := eval[string](b, "location.href")
	b.choose("Sign out")
	b.sees("Admin token")
	b.visit(run)
	b.sees("Verified, at attempt 2")
	require.NotRegexp(t, "Overview|total.sh printed|Recording", b.text())
	b.inspect("run-summary")

	b.choose("Sign in")
	b.sees("Admin token")
	b.fill("Admin token", token)
	b.press("Enter")
	b.sees("FAIL total.sh printed 0")
	b.choose("End the link")
	b.sees("The link has ended")
	b.choose("Sign out")
	b.sees("Admin token")
	b.visit(run)
	b.sees("No such run")
	b.inspect("run-ended")

	b.visit(site + "repos/2")
	b.sees("Admin token")
	b.fill("Admin token", "a guess")
	b.press("Enter")
	b.sees("That is not this server's admin token.")
	b.inspect("sign-in")
	b.fill("Admin token", token)
	b.press("Enter")
	b.sees("Chains")
}
