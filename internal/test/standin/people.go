package standin

import (
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
)

// Role is what someone may do in a repository. Every repository is public to read.
type Role int

// The roles, from least to most.
const (
	Outsider Role = iota
	Reader
	Writer
	Admin
)

// User is an account.
type User struct {
	forge.User
	// Token works for the API, and as the password for git.
	Token string

	role Role
}

// Permissions maps names in a GitHub App's manifest to "read" or "write".
type Permissions map[string]string

var allPermissions = Permissions{
	"contents": "write", "pull_requests": "write", "workflows": "write", "statuses": "write",
	"checks": "write", "issues": "write", "actions": "read", "administration": "read", "metadata": "read",
}

func (p Permissions) allow(name, level string) bool {
	return p[name] == level || p[name] == "write"
}

// credential is what a token stands for.
type credential struct {
	user    *User
	revoked bool
	// The rest is set for an installation token.
	expires time.Time
	// A new one is unknown to the API until foundAt, and has no permissions until readyAt.
	foundAt, readyAt time.Time
	repos            []*Repo // nil for all of them
	permissions      Permissions
}

// AddUser creates an account that has role in every repository, as a member of
// the owning organisation or group would.
func (f *Forge) AddUser(login string, role Role) *User {
	defer f.lock()()
	return f.addUser(login, role)
}

func (f *Forge) addUser(login string, role Role) *User {
	user := &User{User: forge.User{ID: f.nextID(), Login: login}, Token: "standin_" + rand.Text(), role: role}
	f.users[login] = user
	f.credentials[user.Token] = &credential{user: user}
	return user
}

func (f *Forge) userWithID(id int64) *User {
	return find(slices.Collect(maps.Values(f.users)), func(u *User) bool { return u.ID == id })
}

// Grant gives someone another role in this repository alone.
func (r *Repo) Grant(user *User, role Role) {
	defer r.forge.lock()()
	r.roles[user] = role
}

func (r *Repo) roleOf(user *User) Role {
	if role, ok := r.roles[user]; ok {
		return role
	}
	return user.role
}

// SetRevoked revokes or restores every token that a user has now. An App can make new ones.
func (f *Forge) SetRevoked(user *User, revoked bool) {
	defer f.lock()()
	for _, c := range f.credentials {
		if c.user == user {
			c.revoked = revoked
		}
	}
}

// Permissions returns what the bot is granted: at first, all that it asks for.
func (f *Forge) Permissions() Permissions {
	defer f.lock()()
	return maps.Clone(f.permissions)
}

// SetPermissions changes what the bot is granted. On GitLab, a token that may
// not write pull_requests has the scope read_api in place of api.
func (f *Forge) SetPermissions(granted Permissions) {
	defer f.lock()()
	f.permissions = maps.Clone(granted)
}

func (f *Forge) authenticate(token string) *credential {
	c := f.credentials[token]
	if c == nil || c.revoked || !c.expires.IsZero() && time.Now().After(c.expires) {
		return nil
	}
	return c
}

func (c *credential) reaches(r *Repo) bool {
	return c.repos == nil || slices.Contains(c.repos, r)
}

// permits checks a token's own limits, which come on top of its user's role.
func (f *Forge) permits(c *credential, name, level string) bool {
	if time.Now().Before(c.readyAt) {
		return false
	}
	return c.user != f.Bot || f.permissions.allow(name, level) && (c.permissions == nil || c.permissions.allow(name, level))
}
