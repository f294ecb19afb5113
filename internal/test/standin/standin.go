// Package standin imitates a forge on loopback, for the demo and for tests. It
// serves real git repositories and the real protocol of GitHub or GitLab over
// one model, so that the same story runs on both. Its Go methods act as people.
package standin

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
)

// The forges that can be imitated.
const (
	GitHub forge.Kind = "github"
	GitLab forge.Kind = "gitlab"
)

// Options says what to imitate.
type Options struct {
	Kind forge.Kind
	// Dir holds the repositories.
	Dir string
	// App makes the bot on GitHub an App, and not an account with a token.
	App bool
	// Prefix is the path below which GitLab is served, such as "/gitlab".
	Prefix string
	// SignHooks makes GitLab sign its webhooks, in place of repeating the secret.
	SignHooks bool
	// Observe sees each API request with its reply.
	Observe func(Exchange)
}

// Forge is a running stand-in. It and its repositories are safe for concurrent use.
type Forge struct {
	// URL is the web address, and APIURL that of the REST API.
	URL, APIURL string
	// Bot is the account that the product acts as. An App's has no token.
	Bot *User
	// AppID and PrivateKey are set for an App.
	AppID         int64
	PrivateKey    []byte
	WebhookSecret string
	Hooks         *Hooks

	opts         Options
	gitPath      string
	protocol     protocol
	quirks       quirks
	repeatedID   int64
	unsubscribed []string
	api          *http.ServeMux
	server       *http.Server
	traffic      traffic
	website      http.ServeMux

	capabilitiesOnce sync.Once
	capabilities     string // of git's server

	mu          sync.Mutex // guards the model: all below, and every Repo
	lastID      int64
	users       map[string]*User
	credentials map[string]*credential
	permissions Permissions
	repos       []*Repo
	history     history
	pageSize    int
	limit       rateLimit
	tokenLag    time.Duration

	uploads        map[string]upload
	registration   registration
	gitlabProjects map[*Repo]*gitlabProject
}

// protocol is how one forge presents the model: its routes, webhooks and messages.
type protocol interface {
	routes(*http.ServeMux)
	// announce renders a change as webhooks.
	announce(change) []Delivery
	// runQuickActions carries out what the forge takes for commands in a comment, and returns the rest.
	runQuickActions(p *pull, by *User, body string) string
	// refusalText gives the lines that a refused push prints, and the short reason for each ref.
	refusalText(pushRefusal) (message, reason string)
}

// quirks are the ways in which the forges' models differ.
type quirks struct {
	headRefs string // where the head of each pull request is kept
	// retargetLimit is how many children follow when a merge deletes their base.
	retargetLimit   int
	buttonRetargets bool // deleting the branch from the merged pull request's page does so too
	closesOrphans   bool // any other deletion of a base closes its children
	// strict refuses to aim a pull request at a base that is missing or has all its
	// commits, closes one that a push empties, and reopens none that was rewritten.
	strict       bool
	draftsFixups bool // pushing a "fixup!" commit makes a draft
	// githubFeatures are the merge queue, native stacks, the cap on refs and the guard on workflows.
	githubFeatures  bool
	projectWideGate bool // the rules for merging hold for every base
	sharedNumbers   bool // issues and pull requests are counted together

	defaultPageSize  int
	freeRevalidation bool // a 304 does not count against the rate limit
}

// Start serves a new, empty forge.
func Start(opts Options) (*Forge, error) {
	gitPath, err := exec.LookPath("git")
	if err != nil {
		return nil, fmt.Errorf("the stand-in forge needs git: %w", err)
	}
	opts.Dir, err = filepath.Abs(opts.Dir)
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	f := &Forge{
		URL: "http://" + listener.Addr().String() + opts.Prefix, WebhookSecret: rand.Text(),
		opts: opts, gitPath: gitPath, api: http.NewServeMux(), lastID: 1000, pageSize: maxPageSize,
		users: map[string]*User{}, credentials: map[string]*credential{}, history: history{}, uploads: map[string]upload{},
		permissions: maps.Clone(allPermissions),
	}
	switch opts.Kind {
	case GitHub:
		err = f.setUpGitHub()
	case GitLab:
		f.setUpGitLab()
	default:
		err = fmt.Errorf("there is no stand-in for %q, only for %s and %s", opts.Kind, GitHub, GitLab)
	}
	if err != nil {
		listener.Close()
		return nil, err
	}
	f.protocol.routes(f.api)
	f.Hooks = startHooks()
	f.server = &http.Server{Handler: http.StripPrefix(opts.Prefix, http.HandlerFunc(f.serve)), ReadHeaderTimeout: time.Minute}
	go func() { _ = f.server.Serve(listener) }() // it returns only when closed
	return f, nil
}

// Close stops serving and delivering. It leaves the repositories in Dir.
func (f *Forge) Close() {
	f.server.Close()
	f.Hooks.stop()
	// A push that is being served holds the lock while it writes to Dir.
	f.mu.Lock()
	defer f.mu.Unlock()
	f.repos = nil
}

// Kind is the forge that is imitated.
func (f *Forge) Kind() forge.Kind { return f.opts.Kind }

// RepeatID gives the next thing that is made this id, as happens by chance between things that a forge counts apart.
func (f *Forge) RepeatID(id int64) {
	defer f.lock()()
	f.repeatedID = id
}

func (f *Forge) nextID() int64 {
	if id := f.repeatedID; id != 0 {
		f.repeatedID = 0
		return id
	}
	f.lastID++
	return f.lastID
}

// lock guards the model until the function that it returns is called.
func (f *Forge) lock() (unlock func()) {
	f.mu.Lock()
	return f.mu.Unlock
}
