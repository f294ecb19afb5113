package health

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/repository/summary"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/store"
)

var (
	noon      = time.Date(2031, 5, 6, 12, 0, 0, 0, time.UTC)
	noSandbox = &job.Lack{Cause: "bwrap was not found", Fix: "install bubblewrap"}
	noAgent   = job.Agent{Name: "claude", NoProgram: &job.Lack{Cause: "the program was not found", Fix: "install it"}}
	noKey     = job.Agent{Name: "codex", NoKey: &job.Lack{Cause: "codex has no key", Fix: "set OPENAI_API_KEY"}}
)

func server(host string) summary.Server {
	return summary.Server{Host: host, StartedAt: noon.Add(-time.Hour), BuiltIn: true, Forges: []summary.Forge{
		{Kind: "gitea", AddressSetting: "HARNESS_GITEA_URL", KeySetting: "HARNESS_GITEA_TOKEN", Answer: summary.Answers, Searched: true}}}
}

func runner(host string, agents ...job.Agent) store.RunnerEntry {
	return store.RunnerEntry{Name: host, SeenAt: noon, Capabilities: job.Capabilities{Agents: agents}}
}

func healthy() Facts {
	builtIn := runner("a", job.Agent{Name: "claude"})
	builtIn.BuiltIn = true
	return Facts{Now: noon, Servers: []summary.Server{server("a")}, Scope: []string{"team/*"}, Secrets: Secrets{"hunter2hunter2"},
		Repos: []store.RepoEntry{{Key: 1, Forge: "gitea", Name: "team/shelf"}}, Runners: []store.RunnerEntry{builtIn},
		LastWebhooks: map[forge.Kind]time.Time{"gitea": noon.Add(-time.Minute)}}
}

func (f *Facts) gitea() *summary.Forge { return &f.Servers[0].Forges[0] }

func (f *Facts) onlyOthersJoin(runners ...store.RunnerEntry) {
	f.Servers[0].BuiltIn, f.Servers[0].AdmitsRunners, f.Runners = false, true, runners
}

func TestWhatTheOverviewSays(t *testing.T) {
	for _, c := range []struct {
		name   string
		change func(*Facts)
		level  Level
		// says has for each warning, or else for the summary, parts of its text with "…" between them.
		says []string
	}{
		{"all is well", func(*Facts) {}, Healthy, []string{"Gitea answers, 1 repository is served, and 1 runner is online."}},
		{"the forge has yet to answer", func(f *Facts) { f.gitea().Answer, f.Repos = summary.Unasked, nil }, Starting, []string{"the forge's first answers"}},
		{"the first search is under way", func(f *Facts) { f.gitea().Searched, f.Repos = false, nil }, Starting, []string{"the forge's first answers"}},
		{"the runner has yet to claim", func(f *Facts) { f.Servers[0].StartedAt, f.Runners = noon, nil }, Starting, []string{"a runner to report"}},
		{"no forge", func(f *Facts) { f.Servers[0].Forges, f.Repos, f.Runners = nil, nil, nil }, Down, []string{"No forge is connected…set-up link"}},

		{"a token that was never good", func(f *Facts) {
			f.gitea().Answer, f.gitea().Fault, f.gitea().SearchFault, f.Repos = summary.Denies, "answered 401", "answered 401", nil
		}, Down, []string{"Gitea refuses the bot's credentials…answered 401…HARNESS_GITEA_TOKEN, and restart"}},
		{"a revoked token explains the repositories", func(f *Facts) { f.gitea().Answer, f.Repos[0].LastError = summary.Denies, "401" }, Down, []string{"Gitea refuses"}},
		{"404", func(f *Facts) { f.gitea().Answer = summary.NotFound }, Down, []string{"answers 404…HARNESS_GITEA_URL"}},
		{"500", func(f *Facts) { f.gitea().Answer = summary.Fails }, Down, []string{"answers with an error…keeps trying"}},
		{"it hangs", func(f *Facts) { f.gitea().Answer = summary.Hangs }, Down, []string{"does not answer within " + strings.TrimSuffix(pingTimeout.String(), "s") + " seconds…firewall"}},
		{"no connection", func(f *Facts) { f.gitea().Answer = summary.Unreachable }, Down, []string{"cannot be reached…certificates"}},
		{"the rate limit", func(f *Facts) { f.gitea().Answer = summary.RateLimited }, Down, []string{"no requests left…renews"}},
		{"one of two forges", func(f *Facts) {
			f.Servers[0].Forges = append(f.Servers[0].Forges, summary.Forge{Kind: "gitlab", Answer: summary.Fails})
		}, Impaired, []string{"GitLab answers with an error"}},
		{"one of two servers", func(f *Facts) {
			f.Servers = append(f.Servers, server("b"))
			f.Servers[1].Forges[0].Answer = summary.Denies
		}, Impaired, []string{"credentials, on the server b"}},
		{"both servers", func(f *Facts) {
			f.Servers = append(f.Servers, server("b"))
			f.gitea().Answer, f.Servers[1].Forges[0].Answer = summary.Hangs, summary.Hangs
		}, Down, []string{"seconds\n"}},
		{"seen from a server with no forge", func(f *Facts) {
			f.gitea().Answer = summary.Denies
			f.Servers = []summary.Server{{Host: "bare"}, f.Servers[0]}
		}, Down, []string{"credentials, on the server a", "No forge is connected, on the server bare"}},

		{"a wrong webhook secret", func(f *Facts) { f.gitea().ForgedAt = noon }, Impaired, []string{"did not match the secret…HARNESS_GITEA_WEBHOOK_SECRET"}},
		{"a good webhook since", func(f *Facts) { f.gitea().ForgedAt = noon.Add(-2 * time.Minute) }, Healthy, []string{"answers"}},
		{"a stray one long ago", func(f *Facts) { f.gitea().ForgedAt, f.LastWebhooks = noon.Add(-2*time.Hour), nil }, Healthy, []string{"answers"}},

		{"no repository matches", func(f *Facts) { f.Scope = []string{"taem/*"} }, Down, []string{"No repository matches taem/*…Correct HARNESS_REPOS"}},
		{"one name is wrong", func(f *Facts) { f.Scope, f.gitea().SearchFault = []string{"Team/Shelf", "team/shlef"}, "answered 404" },
			Impaired, []string{"No repository matches team/shlef\n…answered 404"}},
		{"an App that is installed nowhere", func(f *Facts) { f.Scope, f.Repos = nil, nil }, Down, []string{"knows no repository…install the App"}},
		{"the search fails", func(f *Facts) { f.gitea().SearchFault = "answered 502" }, Impaired, []string{"The search for repositories fails…answered 502"}},
		{"the only repository fails", func(f *Facts) { f.Repos[0].Cursor.Fault, f.gitea().SearchFault = "archived", "archived" },
			Down, []string{"team/shelf: It cannot be polled…archived…harness doctor --repos team/shelf"}},
		{"many fail", func(f *Facts) {
			for i := range 5 {
				f.Repos = append(f.Repos, store.RepoEntry{Forge: "gitea", Name: fmt.Sprint("team/", i), Failures: 2, LastError: "refused"})
			}
		}, Impaired, []string{"team/0: Its work is delayed after 2 failed attempts", "team/1", "team/2", "2 more repositories fail"}},
		{"one that left the settings", func(f *Facts) {
			f.Repos = append(f.Repos, store.RepoEntry{Forge: "gitea", Name: "old/shelf", Cursor: store.Cursor{Fault: "long ago"}})
		}, Healthy, []string{"1 repository is served"}},
		{"an error quotes secrets", func(f *Facts) {
			f.Repos[0].LastError = "sent hunter2hunter2 and Bearer ghs_16C7e42F292c; the token is revoked"
		},
			Impaired, []string{"sent [redacted] and Bearer [redacted]; the token is revoked"}},

		{"no agent", func(f *Facts) { f.Runners[0].Capabilities.Agents = []job.Agent{noAgent} }, NoRuns, []string{"The built-in runner has no agent…not found…On its host, install it."}},
		{"no key", func(f *Facts) { f.Runners[0].Capabilities.Agents = []job.Agent{noAgent, noKey} }, NoRuns, []string{"has no key for codex…set OPENAI_API_KEY"}},
		{"one good agent is enough", func(f *Facts) { f.Runners[0].Capabilities.Agents = []job.Agent{noKey, {Name: "claude"}} }, Healthy, []string{"1 runner is online"}},
		{"other hosts lack the same", func(f *Facts) { f.Runners = append(f.Runners, runner("x/gpu", noAgent), runner("y", noAgent)) },
			Impaired, []string{"The runners on x and y have no agent"}},
		{"no sandbox for the built-in runner", func(f *Facts) { f.Servers[0].BuiltIn, f.Servers[0].NoSandbox = false, noSandbox },
			NoRuns, []string{"The built-in runner has no sandbox…bwrap…install bubblewrap. Then restart"}},
		{"a runner that left for want of a sandbox", func(f *Facts) {
			f.onlyOthersJoin(store.RunnerEntry{Name: "x", SeenAt: noon.Add(-time.Hour), Capabilities: job.Capabilities{NoSandbox: noSandbox}})
		}, NoRuns, []string{"The runner on x has no sandbox…install bubblewrap"}},
		{"which another has replaced", func(f *Facts) {
			f.onlyOthersJoin(runner("y"), store.RunnerEntry{Name: "x", SeenAt: noon.Add(-time.Hour), Capabilities: job.Capabilities{NoSandbox: noSandbox}})
		}, Healthy, []string{"1 runner is online"}},
		{"no runner can join", func(f *Facts) { f.Servers[0].BuiltIn = false }, NoRuns, []string{"runs are refused…HARNESS_RUNNER_SLOTS"}},
		{"none has joined", func(f *Facts) { f.onlyOthersJoin(); f.Demands = []store.Demand{{Jobs: 1}} }, NoRuns, []string{"No runner is online…harness runner"}},
		{"the last one hung up", func(f *Facts) {
			f.onlyOthersJoin(store.RunnerEntry{Name: "x", SeenAt: noon.Add(-9 * time.Second), LeftAt: noon.Add(-4 * time.Second)})
		}, NoRuns, []string{"No runner is online"}},
		{"it may be back in a moment", func(f *Facts) { f.Runners[0].LeftAt = noon }, Healthy, []string{"1 runner is online"}},
		{"labels that no one runner has", func(f *Facts) {
			f.Runners = append(f.Runners, runner("x"))
			f.Runners[0].Labels, f.Runners[1].Labels = []string{"gpu"}, []string{"arm"}
			f.Demands = []store.Demand{{Jobs: 9}, {Labels: []string{"gpu"}, Jobs: 1}, {Labels: []string{"gpu", "arm"}, Jobs: 2}}
		}, Impaired, []string{"2 jobs wait for a runner with the labels gpu and arm…HARNESS_LABELS=gpu,arm"}},

		{"the server's disk", func(f *Facts) { f.Servers[0].ShortFolder, f.Runners[0].ShortOfDisk = "/data", true }, NoRuns, []string{"short of disk…/data…HARNESS_DISK_RESERVE"}},
		{"a runner's disk", func(f *Facts) { f.onlyOthersJoin(store.RunnerEntry{Name: "x", SeenAt: noon, ShortOfDisk: true}) },
			NoRuns, []string{"The runner on x has too little disk…HARNESS_DISK_RESERVE"}},
		{"tokens are left", func(f *Facts) { f.DailyTokens, f.TokensToday = 1000, 999 }, Healthy, []string{"answers"}},
		{"the day's tokens", func(f *Facts) { f.DailyTokens, f.TokensToday = 1000, 1000 }, NoRuns, []string{"1,000 tokens are spent…12 hours from now…HARNESS_DAILY_TOKENS"}},
		{"the worst comes first", func(f *Facts) { f.gitea().ForgedAt, f.DailyTokens, f.TokensToday = noon, 1, 1 }, NoRuns, []string{"tokens are spent", "did not match"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			facts := healthy()
			c.change(&facts)
			report := Assess(facts)
			var said []string
			for _, w := range report.Warnings {
				assert.NotEmpty(t, w.Remedy)
				said = append(said, w.Title+"\n"+w.Cause+"\n"+w.Remedy)
			}
			if report.Summary != "" {
				said = append(said, report.Summary)
			}
			assert.Equal(t, c.level.Headline(), report.Level.Headline())
			require.Len(t, said, len(c.says))
			for i, want := range c.says {
				for part := range strings.SplitSeq(want, "…") {
					assert.Contains(t, said[i], part)
				}
			}
		})
	}
}
