package bench

import (
	"bufio"
	"context"
	"database/sql"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

var webhookSeconds = flag.Int("webhook-seconds", 60, "how long BenchmarkWebhooks sends")

// BenchmarkWebhooks sends the real program 500 deliveries a second for a minute,
// whether or not it keeps up. They are real ones of 28 kB, each
// about a true state of a pull request in one of 50 repositories, so each is stored
// and then handled by a pass. The server is killed after the last answer, and the
// database must have them all. Beside it runs a bare go-githubapp handler.
func BenchmarkWebhooks(b *testing.B) {
	onEachDatabase(b, func(b *testing.B, s *story.Story) {
		deliveries := realDeliveries(s, b, fleet(s, "r", 50))
		server, url := serveQuietly(s)
		sendAtPace(b.Context(), url+"/webhooks/github", deliveries, len(deliveries), "warm")
		untilAllHandled(s)
		quiet(s)

		count := *webhookSeconds * webhooksPerSecond
		before := cpuTime(b, server.Process)
		ours := sendAtPace(b.Context(), url+"/webhooks/github", deliveries, count, "timed")
		ourCPU := cpuTime(b, server.Process) - before
		b.ReportMetric(peakMegabytes(b, server.Process), "peak-MB")
		s.Must(server.Process.Kill())
		server.ExitCode()
		require.Zero(b, ours.refused)
		require.Equal(b, count, rows(s, `events WHERE key LIKE 'delivery:timed%'`), "none may be lost")
		b.ReportMetric(float64(rows(s, `events WHERE payload IS NOT NULL`)), "unhandled-at-end")

		bare, url := startBareHandler(s, b)
		theirs := sendAtPace(b.Context(), url, deliveries, count, "timed")
		require.Zero(b, theirs.refused)
		for unit, value := range map[string]float64{
			"ns/op": 0, "p50-ms": ours.percentile(50), "p99-ms": ours.percentile(99), "max-ms": ours.percentile(100),
			"cpu-ms/delivery": ourCPU.Seconds() * 1000 / float64(count),
			"p99/bare":        ours.percentile(99) / theirs.percentile(99), "cpu/bare": float64(ourCPU) / float64(cpuTime(b, bare)),
		} {
			b.ReportMetric(value, unit)
		}
	})
}

// realDeliveries returns one for each repository: a real delivery, with the fields that the bot reads made true of its second pull request.
func realDeliveries(s *story.Story, b *testing.B, repos []*standin.Repo) (deliveries []standin.Delivery) {
	sample, err := os.ReadFile(testenv.Sample(b, "webhooks", "github", "pull_request.opened.json"))
	s.Must(err)
	for _, repo := range repos {
		var event map[string]any
		s.Must(json.Unmarshal(sample, &event))
		for path, value := range map[string]any{
			"action": "edited", "installation.id": standin.InstallationID, "repository.id": repo.ID, "repository.full_name": repo.Name(), "pull_request.number": 2,
			"pull_request.base.ref": "X", "pull_request.base.repo.id": repo.ID,
			"pull_request.head.ref": "Y", "pull_request.head.repo.id": repo.ID, "pull_request.head.sha": repo.Head("Y"),
		} {
			keys, object := strings.Split(path, "."), event
			for _, key := range keys[:len(keys)-1] {
				object, _ = object[key].(map[string]any)
			}
			object[keys[len(keys)-1]] = value
		}
		body, err := json.MarshalIndent(event, "", "  ")
		s.Must(err)
		deliveries = append(deliveries, standin.Delivery{Header: story.Signed("pull_request", s.Forge.WebhookSecret, body), Body: body})
	}
	return deliveries
}

func startBareHandler(s *story.Story, b *testing.B) (*os.Process, string) {
	program := filepath.Join(s.Dir, "bare")
	out, err := exec.CommandContext(b.Context(), "go", "build", "-o", program, "./testdata/bare").CombinedOutput()
	require.NoError(b, err, "%s", out)
	bare := exec.CommandContext(b.Context(), program, s.Forge.WebhookSecret)
	output, err := bare.StdoutPipe()
	s.Must(err)
	s.Must(bare.Start())
	b.Cleanup(func() { _ = bare.Wait() })
	url, err := bufio.NewReader(output).ReadString('\n')
	s.Must(err)
	return bare.Process, strings.TrimSpace(url)
}

// rows counts in the server's database.
func rows(s *story.Story, from string) (count int) {
	driver, address := "pgx", s.Settings.DatabaseURL
	if address == "" {
		driver, address = "sqlite", "file:"+filepath.Join(s.Settings.DataDir, "harness.db")+"?_pragma=busy_timeout(10000)"
	}
	db, err := sql.Open(driver, address)
	s.Must(err)
	defer db.Close()
	s.Must(db.QueryRowContext(context.Background(), `SELECT count(*) FROM `+from).Scan(&count))
	return count
}
