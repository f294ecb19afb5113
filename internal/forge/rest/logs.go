package rest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
)

const (
	// rawLogBytes leaves room for what tidying takes out.
	rawLogBytes     = 16 * forge.MaxLogBytes
	maxSummaryBytes = 8 << 10
)

// Failures makes the answer of FailedChecks. A log that cannot be had, as when
// it has expired, leaves its check with the summary.
func Failures(ctx context.Context, checks []Check, log func(job int64) (string, error)) ([]forge.FailedCheck, error) {
	var failed []forge.FailedCheck
	fetched := 0
	for _, check := range slices.SortedStableFunc(slices.Values(checks), byName) {
		if check.State != forge.Failure || forge.OwnStatus(check.Name) {
			continue
		}
		summary := strings.TrimSpace(check.Summary)
		failure := forge.FailedCheck{Name: check.Name, URL: check.URL, Summary: strings.ToValidUTF8(summary[:min(len(summary), maxSummaryBytes)], "")}
		if check.Job != 0 && fetched < forge.MaxLogs {
			fetched++
			text, err := log(check.Job)
			if err != nil {
				zerolog.Ctx(ctx).Warn().Err(err).Str("check", check.Name).Msg("cannot read the log of a failed check")
			}
			failure.Log = strings.ToValidUTF8(excerpt.LastLines(text, forge.MaxLogBytes), "")
		}
		failed = append(failed, failure)
	}
	return failed, ctx.Err()
}

// logNoise is the time before each line, GitLab's marks of a section, and terminal codes.
var logNoise = regexp.MustCompile(`(?m)^\x{feff}?\d{4}-\d\d-\d\dT[\d:.]+Z (\d\d[OE][ +])?|section_(start|end):\d+:\S+|\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f]`)

// Log returns the end of the text at path, tidied.
func (a *API) Log(ctx context.Context, path string, credentials http.Header) (string, error) {
	resp, err := a.open(ctx, a.URL.String()+path, credentials)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s answered %d", a.name, resp.StatusCode)
	}
	end := excerpt.Tail{Limit: rawLogBytes}
	if _, err := io.Copy(&end, resp.Body); err != nil {
		return "", err
	}
	return logNoise.ReplaceAllString(end.String(), ""), nil
}
