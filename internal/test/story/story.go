package story

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/app"
	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/demo"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

// Patience only ends a story that is stuck. No story is timed.
const Patience = 3 * time.Minute

// Reporter is a test, a benchmark or one round of a property test.
type Reporter interface {
	require.TestingT
	Helper()
	Cleanup(func())
	Failed() bool
	Logf(format string, args ...any)
}

// Story is a repository on a stand-in forge, a writer with a checkout of it, and a server.
type Story struct {
	T   Reporter
	Dir string
	*Checkout

	Forge    *standin.Forge
	Repo     *standin.Repo
	Writer   *standin.User
	Pulls    map[string]int // by branch
	Issues   map[string]int // by a name that no branch has
	Settings config.Server
	Server   *app.Server
	// Program, if it is set, is spawned in place of the one that is built from this tree.
	Program string
	// JobControl gives each program that is spawned a process group, as a shell does.
	JobControl bool
	// external is set when the server is a process of its own, or when there is none.
	external bool
	Stop     func()
	Log      testenv.LogBuffer
}

var (
	AsApp    = standin.Options{Kind: standin.GitHub, App: true}
	AsToken  = standin.Options{Kind: standin.GitHub}
	AsGitLab = standin.Options{Kind: standin.GitLab, Prefix: "/gitlab"}
)

// OnEachForge tells a story on both stand-ins. The server starts when it is first needed.
func OnEachForge(t *testing.T, tell func(s *Story)) { onForges(t, tell, AsApp, AsGitLab) }

// OnEachForgeWithAToken is OnEachForge for a bot that is an account on GitHub too, and no App.
func OnEachForgeWithAToken(t *testing.T, tell func(s *Story)) { onForges(t, tell, AsToken, AsGitLab) }

func onForges(t *testing.T, tell func(s *Story), forges ...standin.Options) {
	t.Parallel()
	for _, options := range forges {
		t.Run(string(options.Kind), func(t *testing.T) { tell(On(t, options)) })
	}
}

// OnGitHub is for what only GitHub has, or what no forge has a part in.
func OnGitHub(t *testing.T) *Story { return On(t, AsApp) }

// On begins a story on one stand-in, in parallel with the others.
func On(t *testing.T, options standin.Options) *Story {
	t.Parallel()
	return New(t, options)
}

func New(t Reporter, options standin.Options) *Story {
	dir, err := os.MkdirTemp("", "story-")
	require.NoError(t, err)
	s := &Story{T: t, Dir: dir, Pulls: map[string]int{}, Issues: map[string]int{}, Stop: func() {}}
	options.Dir = filepath.Join(dir, "forge")
	s.Forge, err = standin.Start(options)
	require.NoError(t, err)
	t.Cleanup(func() {
		s.Stop()
		s.Forge.Close()
		if t.Failed() {
			s.dump()
		}
		// The git processes of a program that was killed may write for a moment longer.
		s.Until(dir+" can be removed", func() bool { return os.RemoveAll(dir) == nil })
	})
	s.Writer = s.Forge.AddUser("writer", standin.Writer)
	s.Repo, err = s.Forge.CreateRepo("team/shelf")
	require.NoError(t, err)
	s.Settings = demo.Settings(s.Forge, filepath.Join(dir, "data"))
	s.Settings.DatabaseURL, s.Settings.Runner.AgentCommand = databaseFor(t), agents("/no/such/claude")
	s.Checkout = s.Clone(s.Repo)
	s.Git("switch", "--quiet", "--orphan", "main")
	s.Commit("start", "README", "a shelf\n")
	s.Push("main")
	return s
}

func (s *Story) dump() {
	s.T.Logf("the server's log:\n%s", s.Log.String())
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(s.Pulls)), maps.Keys(s.Issues)) {
		for _, c := range s.Repo.CommentsIn(s.conversation(name)) {
			s.T.Logf("comment of %s on %s:\n%s", c.Author.Login, name, c.Body)
		}
	}
}

func (s *Story) Is(kind forge.Kind) bool { return s.Forge.Kind() == kind }

func (s *Story) Start() {
	s.T.Helper()
	if s.Server != nil || s.external {
		return
	}
	s.prepareDatabase()
	ctx, cancel := context.WithCancel(zerolog.New(&s.Log).WithContext(context.Background()))
	server, err := app.Start(ctx, s.Settings)
	if err != nil {
		cancel()
	}
	require.NoError(s.T, err)
	s.Server, s.Stop = server, func() {
		s.Server, s.Stop = nil, func() {}
		cancel()
		require.NoError(s.T, server.Wait())
	}
	s.Forge.Hooks.SendTo(server.URL + "/webhooks/" + string(s.Forge.Kind()))
}

// Settle waits until the bot has done all that it will do.
func (s *Story) Settle() {
	s.T.Helper()
	s.Start()
	if s.external {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	require.NoError(s.T, demo.Settle(ctx, s.Forge, s.Server))
}

func (s *Story) Until(what string, happened func() bool) {
	s.T.Helper()
	for deadline := time.Now().Add(Patience); !happened(); time.Sleep(10 * time.Millisecond) {
		require.False(s.T, time.Now().After(deadline), "still waiting until %s", what)
	}
}

func (s *Story) Must(err error) {
	s.T.Helper()
	require.NoError(s.T, err)
}
