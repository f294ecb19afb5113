// Package config reads a repository's .agent-harness.yml, and the settings of
// the server and the runner.
package config

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/agentharness/agent-harness/internal/lib/document"
)

// RepoFile is the name of the optional settings file at a repository's root.
const RepoFile = ".agent-harness.yml"

// ErrForeignFile means that RepoFile was written for another tool that uses the same name.
var ErrForeignFile = errors.New(RepoFile + " seems to belong to another tool that uses the same file name")

// Repo is a repository's settings, with defaults for all that its file leaves out.
type Repo struct {
	Version   int       `yaml:"version"`
	Branches  Branches  `yaml:"branches"`
	Worktrees Worktrees `yaml:"worktrees"`
	Agents    Agents    `yaml:"agents"`
	VCS       VCS       `yaml:"vcs"`
	Catalyst  Catalyst  `yaml:"catalyst"`
	Chain     Chain     `yaml:"chain"`
	Land      Land      `yaml:"land"`
	Run       Run       `yaml:"run"`
	Watch     Watch     `yaml:"watch"`
	Pulls     Pulls     `yaml:"pulls"`
	Commits   Commits   `yaml:"commits"`
}

// Branches says where specs live and how their branches are named.
type Branches struct {
	SpecPrefix  string `yaml:"specPrefix"`
	SpecPattern string `yaml:"specPattern"`
	SubPattern  string `yaml:"subPattern"`
	MainBranch  string `yaml:"mainBranch"`
}

// Worktrees says where a checkout keeps its worktrees.
type Worktrees struct {
	BasePath    string `yaml:"basePath"`
	NamePattern string `yaml:"namePattern"`
}

// Agents chooses the coding agent. Only commands in a checkout use the paths.
type Agents struct {
	Default    string `yaml:"default"`
	ClaudePath string `yaml:"claudePath"`
	GeminiPath string `yaml:"geminiPath"`
	CodexPath  string `yaml:"codexPath"`
	AiderPath  string `yaml:"aiderPath"`
}

// VCS tells commands in a checkout how to reach the forge. The server ignores it.
type VCS struct {
	// Provider is empty when it is to be told from the host of the remote.
	Provider string `yaml:"provider"`
	// Token is as written: variables in it are not expanded.
	Token  string `yaml:"token"`
	APIURL string `yaml:"apiUrl"`
}

// Catalyst makes the bot push waiting progress on a timer.
type Catalyst struct {
	Enabled      bool          `yaml:"enabled"`
	SyncInterval time.Duration `yaml:"syncInterval"`
}

// Strategy is how a pull request is brought onto its new base.
type Strategy string

// The strategies of a restack.
const (
	rebase Strategy = "rebase"
	Merge  Strategy = "merge"
)

// Chain governs restacking.
type Chain struct {
	Trunks       []string `yaml:"trunks"`
	Strategy     Strategy `yaml:"strategy"`
	OnParentPush bool     `yaml:"onParentPush"`
}

// Land governs merging.
type Land struct {
	// Method is merge, squash or rebase. Where it is empty, the forge's settings choose.
	Method string `yaml:"method"`
	// AskerMayApprove counts the approval of whoever asked for one of the bot's pull requests.
	AskerMayApprove bool `yaml:"askerMayApprove"`
}

// Pulls is what each pull request gets that a run opens.
type Pulls struct {
	Labels []string `yaml:"labels"`
	// Reviewers are logins, or teams as owner/team.
	Reviewers []string `yaml:"reviewers"`
}

// Commits governs the messages of the bot's own commits.
type Commits struct {
	// Style is plain or conventional.
	Style   string `yaml:"style"`
	SignOff bool   `yaml:"signOff"`
}

// Watch governs the repairs of watched pull requests.
type Watch struct {
	// MaxRepairs is how many one pull request gets without a person's push, review or command in between.
	MaxRepairs int `yaml:"maxRepairs"`
	// IgnoreChecks are the names of checks, or globs for them, whose failure starts nothing.
	IgnoreChecks []string `yaml:"ignoreChecks"`
}

// Run governs agent runs.
type Run struct {
	// Image names the container image that is the root of a job's sandbox, or is "devcontainer".
	Image          string        `yaml:"image"`
	Install        Install       `yaml:"install"`
	Setup          string        `yaml:"setup"`
	Verify         []Check       `yaml:"verify"`
	MaxSteps       int           `yaml:"maxSteps"`
	Timeout        time.Duration `yaml:"timeout"`
	Stall          time.Duration `yaml:"stall"`
	MaxTokens      int64         `yaml:"maxTokens"`
	Review         bool          `yaml:"review"`
	Model          string        `yaml:"model"`
	ProtectedPaths []string      `yaml:"protectedPaths"`
	// CrossCheck also runs Verify with the old tests on the new code, and with the new tests on the old.
	CrossCheck bool `yaml:"crossCheck"`
	// TestPaths are globs for tests, besides those that have the usual names.
	TestPaths []string `yaml:"testPaths"`
	// MCP names those of the operator's MCP servers whose tools agents get.
	MCP []string `yaml:"mcp"`
	// Labels are those that a runner must have to take this repository's jobs.
	Labels []string `yaml:"labels"`
	// TrustedBots are the logins, besides writers', whose comments reach the agent.
	TrustedBots []string `yaml:"trustedBots"`
	// Watch has each pull request watched that a run opens.
	Watch bool `yaml:"watch"`
}

// Install is a shell command that installs a repository's dependencies. It sees only
// the files that match Files or, without those globs, the usual manifests and lock files.
type Install struct {
	Command string   `yaml:"command" shorthand:"true"`
	Files   []string `yaml:"files"`
}

// Check is a shell command that verifies a run. With Paths, it applies only
// when a changed file matches one of those globs.
type Check struct {
	Paths   []string `yaml:"paths"`
	Command string   `yaml:"command" shorthand:"true"`
}

func defaultRepo() Repo {
	return Repo{
		Version: 1,
		Branches: Branches{
			SpecPrefix:  "specs/",
			SpecPattern: "{number}-{slug}",
			SubPattern:  "{number}-{slug}/{description}",
			MainBranch:  "main",
		},
		Worktrees: Worktrees{BasePath: "./worktree", NamePattern: "{number}-{slug}-{description}"},
		Agents:    Agents{Default: "claude", ClaudePath: "claude", GeminiPath: "gemini", CodexPath: "codex", AiderPath: "aider"},
		Catalyst:  Catalyst{SyncInterval: 5 * time.Minute},
		Chain:     Chain{Trunks: []string{"develop", "release/*"}, Strategy: rebase},
		Run:       Run{MaxSteps: 5, Timeout: time.Hour, Stall: 10 * time.Minute, MaxTokens: 5_000_000, CrossCheck: true},
		Watch:     Watch{MaxRepairs: 3},
		Commits:   Commits{Style: "plain"},
	}
}

// ParseRepo reads the contents of RepoFile. No data gives the defaults. An
// error lists every fault with its line, and comes with the defaults too.
func ParseRepo(data []byte) (Repo, error) {
	doc, err := document.ParseYAML(RepoFile, data)
	if err != nil {
		return defaultRepo(), err
	}
	repo := defaultRepo()
	doc.Decode(&repo)
	if key, foreign := doc.Foreign(); foreign {
		return defaultRepo(), fmt.Errorf("%w: harness has no setting %s. Rename that file or remove it", ErrForeignFile, document.Quote(key))
	}
	if err := doc.CheckVersion(&repo.Version); err != nil {
		return defaultRepo(), err
	}
	repo.validate(doc)
	if err := doc.Err(); err != nil {
		return defaultRepo(), err
	}
	return repo, nil
}

// IsTrunk reports whether the settings name a branch as one that is never rewritten.
func (r Repo) IsTrunk(branch string) bool {
	return branch == r.Branches.MainBranch || slices.ContainsFunc(r.Chain.Trunks, func(glob string) bool {
		return doublestar.MatchUnvalidated(glob, branch)
	})
}
