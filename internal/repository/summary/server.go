package summary

import (
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// Server is what one server knows of itself. Each has its own settings, disk and way to the forges.
type Server struct {
	Host string `json:"host"`
	// StartedAt is when it began to work, which takes a forge.
	StartedAt time.Time `json:"startedAt"`
	Forges    []Forge   `json:"forges,omitempty"`
	// ShortFolder is the data folder, while that is short of disk.
	ShortFolder string `json:"shortFolder,omitempty"`
	// BuiltIn is set if it has a runner of its own, and NoSandbox if it should have.
	BuiltIn   bool      `json:"builtIn,omitempty"`
	NoSandbox *job.Lack `json:"noSandbox,omitempty"`
	// AdmitsRunners is set if those of other hosts can join.
	AdmitsRunners bool `json:"admitsRunners,omitempty"`
}

// Forge is how one of a server's forges treats it.
type Forge struct {
	Kind   forge.Kind `json:"kind"`
	Polled bool       `json:"polled,omitempty"`
	// AddressSetting and KeySetting name the variables that lead to it, and that let the bot in.
	AddressSetting string `json:"addressSetting"`
	KeySetting     string `json:"keySetting"`

	// Answer is how it has answered Since, and Fault the last error.
	Answer Answer    `json:"answer,omitempty"`
	Since  time.Time `json:"since,omitzero"`
	Fault  string    `json:"fault,omitempty"`
	// Searched is set once a search for its repositories has ended, and SearchFault if the last one failed.
	Searched    bool   `json:"searched,omitempty"`
	SearchFault string `json:"searchFault,omitempty"`
	// ForgedAt is when a delivery last came that did not match the webhook secret.
	ForgedAt time.Time `json:"forgedAt,omitzero"`
}

// Answer is what came of asking a forge who the bot is.
type Answer string

// The answers.
const (
	Unasked     Answer = ""
	Answers     Answer = "answers"
	Denies      Answer = "denies"
	NotFound    Answer = "not_found"
	Fails       Answer = "fails"
	Hangs       Answer = "hangs"
	Unreachable Answer = "unreachable"
	RateLimited Answer = "rate_limited"
)

// Down reports whether the server can do nothing on the forge.
func (a Answer) Down() bool { return a != Unasked && a != Answers }
