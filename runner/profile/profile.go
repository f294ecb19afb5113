// Package profile is what the harness knows of particular agent
// programs: how each starts, takes a model and a key, and is kept from
// obeying the settings of the branch that it works on. It also reads what the operator set for them.
// It is a part of the program, and no API.
package profile

import (
	"encoding/json"
	"slices"
)

// The agents that have a profile.
const (
	Claude = "claude"
	Gemini = "gemini"
	Codex  = "codex"
	Aider  = "aider"
)

// Names lists the agents that have a profile.
func Names() []string { return []string{Claude, Gemini, Codex, Aider} }

// Profile describes one agent program. Paths use slashes.
type Profile struct {
	// Command is the default command line, and Install the one that provides it.
	Command []string
	Install string
	// PathVariable points an ACP adapter at another build of the agent that it bundles.
	PathVariable string

	// Hide lists the files and folders of a worktree through which a branch
	// configures the agent. A sandbox masks those that exist.
	Hide []string
	// Litter has gitignore patterns for what the agent leaves in a worktree for its own use.
	Litter []string
	// Instructions is the file of project guidance that the agent no longer
	// loads once it ignores the branch's settings.
	Instructions string
	// SessionMeta goes into the _meta of ACP's session/new.
	SessionMeta map[string]json.RawMessage
	// Mode is the session mode in which the agent asks its client for permission.
	Mode string
	// ReadOnlyMode replaces Mode when tools are denied, for an agent that would not ask.
	ReadOnlyMode string

	// MCPEnv has the variables for a run with MCP servers. They are safe only in a Home, and while all in Hide is hidden.
	MCPEnv []string

	// API is zero for an agent that has no one provider.
	API   API
	Login Login

	// trustsForMCP is set if the agent takes no MCP server in a folder that it distrusts.
	trustsForMCP bool
	folderOption string
	env          []string
	model        func(name string) string
	homeEnv      []string
	homeFiles    func(e Endpoint) map[string]string
}

// API names the provider that an agent calls.
type API struct {
	// KeyVariable and URLVariable are where the provider's users keep their key and address.
	KeyVariable, URLVariable string
	// DefaultURL is the address when URLVariable is unset. An Endpoint's URL stands for all of it.
	DefaultURL string
}

// Login is what an agent needs in order to use a subscription in place of a key.
type Login struct {
	Files    []string // relative to the home folder
	Variable string   // holds a token instead of the files, if the agent has one
	Hosts    []string
}

// Endpoint is where an agent finds its model. The zero value means a subscription login.
type Endpoint struct{ URL, Key string }

// Options returns what to append to command so that the agent's file tools reach a folder outside the worktree.
func (p Profile) Options(command []string, folder string) []string {
	// A command line without the agent's own ACP option starts some other program.
	if p.folderOption == "" || folder == "" || !slices.Contains(command, p.Command[1]) {
		return nil
	}
	return []string{p.folderOption, folder}
}

// Env returns the variables that each run needs, whatever its home. An empty
// model leaves the choice to the agent.
func (p Profile) Env(model string) []string {
	env := slices.Clone(p.env)
	if model != "" && p.ModelByEnv() {
		env = append(env, p.model(model))
	}
	return env
}

// WithMCP is the profile for a run with MCP servers. An agent that must trust its folder for
// those is not told to distrust it, and then loads its Instructions itself.
func (p Profile) WithMCP() Profile {
	if p.trustsForMCP {
		p.env, p.Instructions = nil, ""
	}
	return p
}

// ModelByEnv reports whether Env chooses the model.
func (p Profile) ModelByEnv() bool { return p.model != nil }

// Home is what an agent needs in a home folder of its own.
type Home struct {
	Files map[string]string // content by path within the folder
	Env   []string          // without HOME itself
}

// Home sets an agent up for unattended work with e, with telemetry and updates off.
func (p Profile) Home(e Endpoint) Home {
	home := Home{Env: slices.Clone(p.homeEnv)}
	if p.homeFiles != nil {
		home.Files = p.homeFiles(e)
	}
	if e != (Endpoint{}) && p.API != (API{}) {
		home.Env = append(home.Env, p.API.URLVariable+"="+e.URL, p.API.KeyVariable+"="+e.Key)
	}
	return home
}
