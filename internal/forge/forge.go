// Package forge describes a code host in terms that are the same for all of
// them. The packages below it adapt each real one.
package forge

import (
	"strings"
	"time"
)

// Kind names a forge in routes and stored rows.
type Kind string

// Setting is the name of one of the server's variables for this forge, as in HARNESS_GITEA_ and a suffix.
func (k Kind) Setting(suffix string) string {
	return "HARNESS_" + strings.ToUpper(string(k)) + "_" + suffix
}

// Repo identifies a repository. Forge and ID are its identity, since a name can change.
type Repo struct {
	Forge Kind   `json:"forge"`
	ID    int64  `json:"id"`
	Name  string `json:"name"` // owner/name, or the whole path under nested groups
	// Installation is the App installation that grants access, or zero.
	Installation int64 `json:"installation,omitempty"`
}

// RepoInfo is what the forge says of a repository now.
type RepoInfo struct {
	Repo
	DefaultBranch string
	CloneURL      string
	// Private is set if only those who were given access can read it. One that all of a site or an organisation can read is not.
	Private bool
	// Empty is set if the forge says that it has no commit yet.
	Empty bool
}

// User is an account on a forge.
type User struct {
	ID    int64  `json:"id"`
	Login string `json:"login"`
	Bot   bool   `json:"bot,omitempty"`
}

// RateLimit counts requests.
type RateLimit struct {
	Remaining, Limit int64
	// PollsPerMinute is the rate that is allowed where a reply of 304 counts like any other. It is zero elsewhere.
	PollsPerMinute int64
}

// InReserve reports whether only the fifth is left that polling leaves to real work.
func (l RateLimit) InReserve() bool { return l.Remaining < l.Limit/5 }

// Credentials let git reach a repository over HTTP.
type Credentials struct {
	Username string
	Password string
	// NewUntil is how long they may be turned away only because they were just made.
	NewUntil time.Time
}

// Purpose says what credentials are for, so that they can be narrowed to it.
type Purpose int

const (
	// ForRestack may push people's commits, whatever files they change.
	ForRestack Purpose = iota
	// ForAgentWork may not change CI definitions, where the forge can enforce that.
	ForAgentWork
)
