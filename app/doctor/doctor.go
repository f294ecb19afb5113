// Package doctor checks that a host has what a server or a runner needs, and says how to mend it.
// It is a part of the program, and no API.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/agentharness/agent-harness/app/setup"
	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/datadir"
	"github.com/agentharness/agent-harness/internal/git"
)

// checkTimeout bounds each check that uses the network.
const checkTimeout = 30 * time.Second

// Status is how a check went.
type Status string

// Only Failed keeps the bot from working as it is set up.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failed  Status = "failed"
)

// Finding is the result of one check. Unless it is OK, it has a Fix.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Report has the findings in the order of their checks.
type Report []Finding

// Examine checks a server's host, or with serverURL that of a runner.
func Examine(ctx context.Context, settings config.Server, serverURL string) Report {
	report := Report{checkGit(), checkDataDir(settings.DataDir)}
	settings, _, err := setup.Recall(settings)
	if err == nil {
		settings, err = settings.Resolved()
	}
	if err != nil {
		report = append(report, badSettings(err))
	}
	if serverURL != "" {
		settings.RunnerSlots = max(settings.RunnerSlots, 1)
	}
	report = append(report, checkLimits(settings.Runner, settings.DataDir, settings.RunnerSlots)...)
	switch {
	case settings.RunnerSlots > 0:
		report = append(report, checkRunner(ctx, settings.Runner)...)
	case settings.RunnerToken == "":
		report = append(report, Finding{"runners", Warning, "there is no built-in runner and none can join, so runs are refused",
			"set HARNESS_RUNNER_SLOTS or HARNESS_RUNNER_TOKEN"})
	}
	switch {
	case serverURL != "":
		report = append(report, checkServer(ctx, serverURL, settings.RunnerToken))
	case err == nil:
		report = append(report, checkForges(ctx, settings)...)
	}
	return report
}

func badSettings(err error) Finding {
	return Finding{"settings", Failed, err.Error(), "correct them; `harness serve --help` describes each"}
}

func checkGit() Finding {
	version, err := git.Installed()
	if err != nil {
		return Finding{"git", Failed, err.Error(), "install a recent git (`apt-get install git`), first on PATH"}
	}
	return Finding{Check: "git", Status: OK, Detail: "version " + version.String()}
}

func checkDataDir(dir string) Finding {
	if err := datadir.Check(dir); err != nil {
		return badSettings(err)
	}
	dir, err := filepath.Abs(dir)
	nearest := dir
	for err == nil {
		err = unix.Access(nearest+"/.", unix.W_OK)
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
		nearest, err = filepath.Dir(nearest), nil
	}
	if err != nil {
		return Finding{"data folder", Failed, fmt.Sprintf("%s: %v", nearest, err), "set HARNESS_DATA_DIR to a folder that this user can write"}
	}
	return Finding{Check: "data folder", Status: OK, Detail: dir}
}

// checkServer cannot try the token: a claim with it might be given a job.
func checkServer(ctx context.Context, address, token string) Finding {
	if token == "" {
		return Finding{"server", Failed, "there is no runner token", "set HARNESS_RUNNER_TOKEN to the same value as on the server"}
	}
	if err := askHealth(ctx, strings.TrimRight(strings.TrimSpace(address), "/")+"/healthz"); err != nil {
		return Finding{"server", Failed, err.Error(), "set HARNESS_SERVER_URL to where this host reaches `harness serve`"}
	}
	return Finding{Check: "server", Status: OK, Detail: "it answers; the token is not tried"}
}

func askHealth(ctx context.Context, address string) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", request.URL.Redacted(), response.Status)
	}
	return nil
}

// Print writes the report for a person.
func (r Report) Print(w io.Writer) error {
	const indent = "         "
	var text strings.Builder
	for _, f := range r {
		fmt.Fprintf(&text, "%-*s%s: %s\n", len(indent), f.Status, f.Check, strings.ReplaceAll(f.Detail, "\n", "\n"+indent))
		if f.Fix != "" {
			fmt.Fprintf(&text, "%sfix: %s\n", indent, f.Fix)
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// Err names the checks that failed, if any did.
func (r Report) Err() error {
	var failed []string
	for _, f := range r {
		if f.Status == Failed {
			failed = append(failed, f.Check)
		}
	}
	if failed == nil {
		return nil
	}
	return fmt.Errorf("these checks failed: %s", strings.Join(failed, ", "))
}
