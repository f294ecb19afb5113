package ongitea

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/kballard/go-shellquote"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/app"
	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/demo"
	"github.com/agentharness/agent-harness/internal/test/forgetest"
	"github.com/agentharness/agent-harness/internal/test/giteatest"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/scriptedtest"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

// In these stories the forge is a real Gitea, and only its webhooks wake the bot.

func TestOnRealGitea(t *testing.T) {
	t.Parallel()
	tellOnGitea(t, giteatest.Start(t, "[actions]", "ENABLED = true", "[server]", "LFS_START_SERVER = true"), map[string]func(*giteaStory){
		"squash":                             mergedBy(sdk.MergeStyleSquash, true),
		"rebase":                             mergedBy(sdk.MergeStyleRebase, true),
		"rebase and merge":                   mergedBy(sdk.MergeStyleRebaseMerge, true),
		"merge commit":                       mergedBy(sdk.MergeStyleMerge, false),
		"fast-forward":                       mergedBy(giteaFastForward, false),
		"a stack":                            stackIsFixedAndLandedOnGitea,
		autopilot:                            autopilotOnGitea,
		"a conflict":                         conflictOnGitea,
		"the merge deletes the branch":       mergeDeletesTheBranch,
		"a middle branch is deleted by hand": middleBranchIsDeleted,
		"an unmerged parent is deleted":      unmergedParentIsDeleted,
		"beside the other forges":            besideTheOtherForges,
		"a split is landed":                  splitIsLandedOnGitea,
		"CI for the trunk alone":             ciIsStartedOnGitea,
		"the API budget":                     budgetOnGitea,
		"a run":                              runOnGitea,
		"a chain is submitted":               chainIsSubmittedOnGitea,
		"a rule for all branches":            aRuleForAllBranchesOnGitea,
		"doctor on an empty repository":      doctorPassesAnEmptyRepositoryOnGitea,
		realClaude:                           realClaudeIsVerifiedOnGitea,
		talkingToClaude:                      anIssueIsTalkedThroughOnGitea,
		"false deliveries":                   falseDeliveriesOnGitea,
		"commands in reviews":                commandsInReviewsOnGitea,
		"LFS":                                lfsOnGitea,
		"submodules":                         submodulesOnGitea,
		"a blocked run":                      aBlockedRunIsNotGreenOnGitea,
		"as a colleague":                     aPullRequestReadsAsAColleaguesOnGitea,
		"titles close nothing":               titlesCloseNothingOnGitea,
	})
}

func TestOnRealGiteaThatClosesOrphans(t *testing.T) {
	t.Parallel()
	tellOnGitea(t, giteatest.Start(t, "[repository.pull-request]", "RETARGET_CHILDREN_ON_MERGE = false"), map[string]func(*giteaStory){
		likeForgejo: onlyWhatForgejoClosedIsReopened,
		"the child is reopened": func(s *giteaStory) {
			s.chain()
			s.Merge(s.pulls["A"], sdk.MergeStyleSquash, true)
			s.shows("B", "main", "b1", "b2")
			s.shows("C", "B", "c1", "c2")
			s.eventually(func(t *assert.CollectT) { assert.Empty(t, s.Git("ls-remote", "origin", "refs/heads/A")) })
		},
	})
}

const giteaFastForward sdk.MergeStyle = "fast-forward-only"

func mergedBy(style sdk.MergeStyle, rewrites bool) func(*giteaStory) {
	return func(s *giteaStory) {
		s.chain()
		if style != giteaFastForward {
			s.Repo.Commit("main", "", "other")
		}
		s.Merge(s.pulls["A"], style, false)
		s.shows("B", "main", "b1", "b2")
		s.shows("C", "B", "c1", "c2")
		s.says("C", "chain", "`A` · merged", "`B` · up to date", "`C` · up to date")
		s.fetch()
		require.Equal(s.t, rewrites, s.Git("rev-parse", "C") != s.Git("rev-parse", "origin/C"))
	}
}

func conflictOnGitea(s *giteaStory) {
	s.chain()
	s.Repo.Commit("main", "", "b2")
	s.Merge(s.pulls["A"], sdk.MergeStyleSquash, false)
	blocks := story.ShellBlock.FindAllStringSubmatch(s.says("B", "chain", "conflict", "b2"), -1)
	s.hasStatus("B", sdk.StatusFailure)
	s.shows("B", "main", "a1", "a2", "b1", "b2")
	require.Equal(s.t, s.Git("rev-parse", "B", "C"), s.Git("rev-parse", "origin/B", "origin/C"))

	require.Len(s.t, blocks, 2)
	out, _ := s.Run("sh", "-c", blocks[0][1])
	require.Contains(s.t, out, "CONFLICT")
	s.Git("checkout", "--theirs", "b2")
	s.Git("add", "b2")
	s.Git("rebase", "--continue")
	out, err := s.Run("sh", "-c", blocks[1][1])
	require.NoError(s.t, err, out)
	s.shows("B", "main", "b1", "b2")
	s.shows("C", "B", "c1", "c2")
	s.hasStatus("B", sdk.StatusSuccess)
}

func mergeDeletesTheBranch(s *giteaStory) {
	s.chain()
	s.Merge(s.pulls["A"], sdk.MergeStyleSquash, true)
	s.shows("B", "main", "b1", "b2")
	s.shows("C", "B", "c1", "c2")
}

// Gitea aims C at main, and sends no webhook for that. C belongs on A, where B went.
func middleBranchIsDeleted(s *giteaStory) {
	s.chain()
	s.whileTheBotSleeps(func() {
		s.Merge(s.pulls["B"], sdk.MergeStyleSquash, false)
		s.DeleteBranch("B")
		s.shows("C", "main", "a1", "a2", "b1", "b2", "c1", "c2")
	})
	s.shows("C", "A", "c1", "c2")
}

// Gitea aims B at main. Nothing of A has landed, so the bot must not take its commits out of B.
func unmergedParentIsDeleted(s *giteaStory) {
	s.chain()
	s.whileTheBotSleeps(func() {
		s.DeleteBranch("A")
		s.shows("B", "main", "a1", "a2", "b1", "b2")
	})
	s.says("A", "chain", "Closed without merging")
	s.says("B", "chain", "was closed without merging")
	s.fetch()
	require.Equal(s.t, s.Git("rev-parse", "B", "C"), s.Git("rev-parse", "origin/B", "origin/C"))
}

func runOnGitea(s *giteaStory) {
	const tasks = "specs/001-shelf/tasks.md"
	s.Checkout.Commit(config.RepoFile, "version: 1\nrun:\n  verify: test $(sh count.sh) -eq 1\n")
	s.Checkout.Commit(tasks, "# Tasks\n\n## Phase 1: Basics\n\n- [x] T002 List the items\n- [ ] T003 Count the items\n")
	s.Git("push", "origin", "main")
	s.chain()

	s.Comment(s.gitea.Reader, s.pulls["A"], "/harness run T003")
	s.says("A", "reply", "write access")
	command := s.Comment(s.gitea.Writer, s.pulls["A"], "/harness run T003")
	s.eventually(func(t *assert.CollectT) {
		out, err := s.Try("fetch", "--quiet")
		require.NoError(t, err, out)
		assert.Contains(t, s.Git("show", "origin/C:"+tasks), "[x] T003", "the children follow")
	})
	s.says("A", "reply", "T003", "count.sh")
	s.shows("B", "A", "b1", "b2")
	require.Subset(s.t, story.Lines(s.Git("ls-tree", "-r", "--name-only", "origin/A")),
		[]string{"count.sh", "specs/001-shelf/.progress/state.yaml", "specs/001-shelf/.progress/operations.jsonl"})
	reactions, _, err := s.gitea.Writer.API.GetIssueCommentReactions(s.Owner.UserName, s.Name, command)
	require.NoError(s.t, err)
	require.Len(s.t, reactions, 1)
}

func budgetOnGitea(s *giteaStory) {
	s.chain()
	for i, branch := range []string{"A", "B"} {
		s.settle()
		before := len(story.Lines(s.requests.String()))
		s.Merge(s.pulls[branch], sdk.MergeStyleSquash, false)
		s.says("C", "chain", "`"+branch+"` · merged", "`C` · up to date")
		s.settle()
		moved := 2 - i
		made := story.Lines(s.requests.String())[before:]
		require.LessOrEqual(s.t, len(made), 5+4*moved, strings.Join(made, "\n"))
	}
}

// settle waits until the bot has made no request for longer than Gitea takes to queue a webhook, and that queue is worked off.
func (s *giteaStory) settle() {
	s.t.Helper()
	for seen := "?"; seen != s.requests.String(); {
		seen = s.requests.String()
		time.Sleep(3 * time.Second)
		// All stories share the queue, and one whose bot sleeps can hold it up.
		marker := rand.Text()
		s.Comment(s.gitea.Writer, s.pulls["C"], marker)
		s.eventually(func(t *assert.CollectT) { assert.True(t, strings.Contains(s.delivered.String(), marker)) })
		s.awaitIdle()
	}
}

func (s *giteaStory) awaitIdle() {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), giteatest.Patience)
	defer cancel()
	require.NoError(s.t, demo.Settle(ctx, s.others[0].Forge, s.server))
}

// One server has three repositories of one name, with the same branches and numbers.
func besideTheOtherForges(s *giteaStory) {
	s.chain()
	for _, other := range s.others {
		other.Open("A", "main")
		other.Open("B", "A")
	}
	for i, other := range s.others {
		require.NoError(s.t, other.Repo.Merge(other.Writer, 1, standin.Squash))
		s.eventually(func(t *assert.CollectT) { assert.Len(t, other.Pushes(), 1) })
		require.Equal(s.t, "main", other.Repo.Pull(2).Base)
		for _, later := range s.others[i+1:] {
			require.Equal(s.t, "A", later.Repo.Pull(2).Base)
		}
		s.shows("B", "A", "b1", "b2")
	}
	s.Merge(s.pulls["A"], sdk.MergeStyleSquash, false)
	s.shows("B", "main", "b1", "b2")
	for _, other := range s.others {
		require.Len(s.t, other.Pushes(), 1)
	}
}

// giteaStory is a repository on a real Gitea, a writer's checkout of it, and a server of its own.
// The server also serves a repository of the same name on each stand-in.
type giteaStory struct {
	*giteatest.Repo
	*forgetest.Checkout
	t       *testing.T
	gitea   *giteatest.Server
	pulls   map[string]int // by branch
	others  []*forgetest.Scene
	server  *app.Server
	dataDir string
	// These are for a restart, while awake is locked. Any rules replace the agent's.
	stopServer  func()
	startServer func(...scripted.Rule)
	// requests has a line for each that the server made to Gitea's API.
	requests testenv.LogBuffer
	// delivered has the bodies of the webhooks that the server has answered.
	delivered testenv.LogBuffer
	// awake is held by each webhook on its way to the server.
	awake sync.RWMutex
	// modelThinks is closed once the real claude waits for its model.
	modelThinks <-chan struct{}
}

func tellOnGitea(t *testing.T, gitea *giteatest.Server, stories map[string]func(*giteaStory)) {
	var count atomic.Int32
	for name, tell := range stories {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := gitea.CreateRepo(t, fmt.Sprint("shelf", count.Add(1)))
			s := &giteaStory{Repo: repo, Checkout: forgetest.Clone(t, repo.CloneURL, gitea.Writer.Credentials()), t: t, gitea: gitea, pulls: map[string]int{}}
			s.start()
			tell(s)
		})
	}
}

const webhookSecret = "webhook-secret"

func (s *giteaStory) start() {
	agent := scriptedtest.Command(s.t, append(slices.Concat(contentRulesOnGitea, stackRulesOnGitea), scripted.Always(scripted.Write("count.sh", "wc -l < a1\n"), scripted.Say("I added count.sh.")))...)
	if strings.HasSuffix(s.t.Name(), autopilot) {
		agent = scriptedtest.Command(s.t, story.AutopilotRules...)
	}
	s.others = []*forgetest.Scene{forgetest.NewScene(s.t, story.AsToken), forgetest.NewScene(s.t, story.AsGitLab)}
	for _, other := range s.others {
		other.Repo.Rename(s.FullName)
	}
	settings := demo.Settings(s.others[0].Forge, s.t.TempDir())
	settings.GitLab = demo.Settings(s.others[1].Forge, "").GitLab
	settings.Gitea = config.Forge{URL: s.countingProxy(), Token: s.gitea.Bot.Token, WebhookSecret: webhookSecret}
	settings.Repos = []string{s.FullName}
	settings.Runner.AgentCommand = map[string]string{"claude": shellquote.Join(agent...)}
	if strings.HasSuffix(s.t.Name(), talkingToClaude) {
		s.modelThinks = withRealClaude(s.t, &settings.Runner, greeterModel)
	} else if strings.HasSuffix(s.t.Name(), realClaude) {
		s.modelThinks = withRealClaude(s.t, &settings.Runner, countingModel)
	}
	log := &testenv.LogBuffer{}
	var proxy *httputil.ReverseProxy
	s.dataDir, s.startServer = settings.DataDir, func(rules ...scripted.Rule) {
		if rules != nil {
			settings.Runner.AgentCommand = map[string]string{"claude": shellquote.Join(scriptedtest.Command(s.t, rules...)...)}
		}
		ctx, stop := context.WithCancel(zerolog.New(log).WithContext(context.Background()))
		s.t.Cleanup(stop)
		server, err := app.Start(ctx, settings)
		require.NoError(s.t, err)
		target, err := url.Parse(server.URL)
		require.NoError(s.t, err)
		s.server, proxy, s.stopServer = server, httputil.NewSingleHostReverseProxy(target), func() {
			stop()
			assert.NoError(s.t, server.Wait())
		}
	}
	s.startServer()
	gate := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.awake.RLock()
		defer s.awake.RUnlock()
		body, _ := io.ReadAll(r.Body) // the server refuses one that is cut short
		r.Body = io.NopCloser(bytes.NewReader(body))
		proxy.ServeHTTP(w, r)
		_, _ = s.delivered.Write(body)
	}))
	s.t.Cleanup(func() {
		gate.Close()
		s.stopServer()
		if s.t.Failed() {
			s.t.Logf("the server's log:\n%s", log)
		}
	})
	s.SendHooks(gate.URL+"/webhooks/gitea", webhookSecret)
	for _, other := range s.others {
		other.Hooks.SendTo(s.server.URL + "/webhooks/" + string(other.Kind()))
	}
}

func (s *giteaStory) countingProxy() string {
	target, err := url.Parse(s.gitea.URL)
	require.NoError(s.t, err)
	forward := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		fmt.Fprintln(&s.requests, r.In.Method, r.In.URL)
		r.SetURL(target)
	}}
	if strings.HasSuffix(s.t.Name(), likeForgejo) {
		forward.ModifyResponse = withoutDeletions
	}
	proxy := httptest.NewServer(forward)
	s.t.Cleanup(proxy.Close)
	return proxy.URL
}

// whileTheBotSleeps delays webhooks, so that the bot cannot win a race.
func (s *giteaStory) whileTheBotSleeps(do func()) {
	s.awake.Lock()
	defer s.awake.Unlock()
	s.awaitIdle() // earlier webhooks may still be owed a pass
	do()
}

// chain is main ← A ← B ← C, with two commits each, once the bot has seen it.
func (s *giteaStory) chain() {
	branches := []string{"A", "B", "C"}
	for _, branch := range branches {
		s.Git("switch", "--quiet", "--create", branch)
		for _, n := range []string{"1", "2"} {
			s.Checkout.Commit(strings.ToLower(branch)+n, branch+n+"\n")
		}
	}
	s.Git(append([]string{"push", "--set-upstream", "origin"}, branches...)...)
	base := "main"
	for _, branch := range branches {
		s.pulls[branch], base = s.Propose(branch, base, branch), branch
	}
	s.says("A", "chain", "`C`")
}

func (s *giteaStory) eventually(check func(*assert.CollectT)) {
	s.t.Helper()
	require.EventuallyWithT(s.t, check, giteatest.Patience, time.Second) // each look starts git processes at both ends
}

// fetch tries again, since a fetch can fail while a ref moves.
func (s *giteaStory) fetch() {
	s.t.Helper()
	s.eventually(func(t *assert.CollectT) {
		out, err := s.Try("fetch", "--quiet")
		assert.NoError(t, err, out)
	})
}

// shows waits until a pull request is open, aimed at base, and has just the commits that write these files.
func (s *giteaStory) shows(branch, base string, files ...string) {
	s.t.Helper()
	s.eventually(func(t *assert.CollectT) {
		pull := s.Pull(s.pulls[branch])
		require.Equal(t, []string{"open", base}, []string{string(pull.State), pull.Base.Name}, branch)
		out, err := s.Try("fetch", "--quiet") // it can fail while a ref moves
		require.NoError(t, err, out)
		subjects := s.Git("log", "--reverse", "--format=%s", "origin/"+base+"..origin/"+branch)
		assert.Equal(t, files, story.Lines(strings.ReplaceAll(subjects, "Write ", "")), branch)
	})
}

// says waits for the bot's last comment of a kind to hold all these parts, and returns it.
func (s *giteaStory) says(branch, key string, parts ...string) (body string) {
	s.t.Helper()
	s.eventually(func(t *assert.CollectT) {
		comments, _, err := s.gitea.Writer.API.ListIssueComments(s.Owner.UserName, s.Name, int64(s.pulls[branch]), sdk.ListIssueCommentOptions{})
		require.NoError(t, err)
		comments = slices.DeleteFunc(comments, func(c *sdk.Comment) bool { return !strings.HasPrefix(c.Body, "<!-- harness:"+key) })
		require.NotEmpty(t, comments)
		body = comments[len(comments)-1].Body
		for _, part := range parts {
			assert.Contains(t, body, part)
		}
	})
	return body
}

func (s *giteaStory) hasStatus(branch string, want sdk.StatusState) {
	s.t.Helper()
	s.eventually(func(t *assert.CollectT) {
		status, _, err := s.gitea.Writer.API.GetCombinedStatus(s.Owner.UserName, s.Name, branch)
		require.NoError(t, err)
		assert.Equal(t, want, status.State, branch)
	})
}
