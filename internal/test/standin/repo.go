package standin

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// DefaultBranch is that of every repository.
const DefaultBranch = "main"

// Repo is a repository.
type Repo struct {
	ID int64
	// Path is the bare repository. After pushing to it directly, call Notice.
	Path string

	forge       *Forge
	name        string
	formerNames []string
	parent      *Repo // what it is a fork of
	created     time.Time
	roles       map[*User]Role
	rules       Rules
	visibility  Visibility
	branches    map[string]string
	pulls       []*pull // by number
	issues      []*pull // by number
	queue       []*pull
	holdsMerges bool // those in the background
	comments    []*Comment
	statuses    []Status
	checks      []*Check
	actions     *Actions // nil while they are off
	webhooks    []*Webhook
}

// Rules are a repository's settings. Lists hold patterns for path.Match.
type Rules struct {
	// Protected branches cannot be force-pushed or deleted, and the API lists them.
	Protected []string
	// Protections are further rules, each with settings of its own.
	Protections []Protection
	// HideProtection shows GitLab's rules only to Maintainers, as its older versions do. So does a Gate with Mergers.
	HideProtection bool
	PushRule       PushRule
	Environments   []Environment
	// NoForcePush and Signed are rules that show only when a push breaks them, as those of a server's hook do.
	NoForcePush, Signed []string
	// WorkflowTimeouts is how many more pushes GitHub refuses because its look at their workflow files takes too long.
	WorkflowTimeouts int
	// MaxRefs caps the refs of one push to GitHub.
	MaxRefs int
	// Gate is what merging through the API takes.
	Gate Gate
	// Methods are those that GitHub's API allows; all if empty. A queue merges by the first, and so does GitLab.
	Methods []Method
	// AutoDelete deletes a pull request's branch when it is merged.
	AutoDelete bool
	Archived   bool
}

func matches(patterns []string, branch string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, branch)
		return ok
	})
}

func (r *Repo) mayDelete(branch string) bool {
	return branch != DefaultBranch && !r.isProtected(branch)
}

func (r *Repo) branchNames() []string { return slices.Sorted(maps.Keys(r.branches)) }

const repoConfig = `[core]
	fsync = none
[gc]
	auto = 0
[maintenance]
	auto = false
[receive]
	autogc = false
	hideRefs = %s
[uploadpack]
	allowAnySHA1InWant = true
	allowFilter = true
`

// CreateRepo makes an empty repository named owner/name.
func (f *Forge) CreateRepo(name string) (*Repo, error) {
	defer f.lock()()
	return f.createRepo(name, nil)
}

// Fork copies the repository to an account, which may then push to the copy.
func (r *Repo) Fork(owner *User) (*Repo, error) {
	defer r.forge.lock()()
	fork, err := r.forge.createRepo(owner.Login+"/"+path.Base(r.name), r)
	if err != nil {
		return nil, err
	}
	for _, user := range r.forge.users {
		fork.roles[user] = Outsider
	}
	fork.roles[owner] = Admin
	if _, err := fork.git("", "fetch", "--quiet", r.Path, "refs/heads/*:refs/heads/*"); err != nil {
		return nil, err
	}
	return fork, fork.notice(owner)
}

func (f *Forge) createRepo(name string, parent *Repo) (*Repo, error) {
	if other := f.repoNamed(name); other != nil && other.name == name {
		return nil, fmt.Errorf("%s exists already", name)
	}
	r := &Repo{ID: f.nextID(), forge: f, name: name, parent: parent, created: time.Now(), roles: map[*User]Role{}, branches: map[string]string{}}
	r.Path = filepath.Join(f.opts.Dir, fmt.Sprintf("%s-%d.git", f.opts.Kind, r.ID))
	if err := os.MkdirAll(r.Path, 0o750); err != nil {
		return nil, err
	}
	if _, err := r.git("", "init", "--bare", "--template=", "--initial-branch="+DefaultBranch); err != nil {
		return nil, err
	}
	config, err := os.OpenFile(filepath.Join(r.Path, "config"), os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	_, err = fmt.Fprintf(config, repoConfig, f.quirks.headRefs)
	if err := errors.Join(err, config.Close()); err != nil {
		return nil, err
	}
	f.repos = append(f.repos, r)
	return r, nil
}

// repoNamed prefers a present name to a former one.
func (f *Forge) repoNamed(name string) *Repo {
	var renamed *Repo
	for _, r := range f.repos {
		if strings.EqualFold(r.name, name) {
			return r
		}
		if slices.Contains(r.formerNames, name) {
			renamed = r
		}
	}
	return renamed
}

func (f *Forge) repoWithID(id int64) *Repo {
	return find(f.repos, func(r *Repo) bool { return r.ID == id })
}

// Name is the repository's present name.
func (r *Repo) Name() string {
	defer r.forge.lock()()
	return r.name
}

// CloneURL is the repository's address for git.
func (r *Repo) CloneURL() string {
	defer r.forge.lock()()
	return r.webURL() + ".git"
}

func (r *Repo) webURL() string { return r.forge.URL + "/" + r.name }

// Rename changes the name. The old one redirects until another repository takes it.
func (r *Repo) Rename(name string) {
	defer r.forge.lock()()
	r.formerNames, r.name = append(r.formerNames, r.name), name
}

// SetRules replaces the repository's settings.
func (r *Repo) SetRules(rules Rules) {
	defer r.forge.lock()()
	r.rules = rules
}

// Visibility is what the API says of who may read a repository. The stand-in does not enforce it.
type Visibility string

// The visibilities of a repository.
const (
	Public   Visibility = "public"
	Internal Visibility = "internal"
	Private  Visibility = "private"
)

// SetVisibility sends no webhook. A repository begins as Public.
func (r *Repo) SetVisibility(visibility Visibility) {
	defer r.forge.lock()()
	r.visibility = visibility
}

func (r *Repo) visibleTo() Visibility { return cmp.Or(r.visibility, Public) }

// Protect adds to Rules.Protected.
func (r *Repo) Protect(patterns ...string) {
	defer r.forge.lock()()
	r.rules.Protected = slices.Concat(r.rules.Protected, patterns)
}

// Install announces the repository, as adding it to an App's installation does.
func (r *Repo) Install(by *User) {
	defer r.forge.lock()()
	r.emit(change{what: installed, by: by})
}

// Head returns the commit at the tip of a branch, or "" if there is no such branch.
func (r *Repo) Head(branch string) string {
	defer r.forge.lock()()
	return r.branches[branch]
}
