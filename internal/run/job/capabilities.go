package job

import "slices"

// Capabilities is what a runner has to do jobs with, and what it lacks.
type Capabilities struct {
	// NoSandbox asks for no job.
	NoSandbox *Lack `json:"noSandbox,omitempty"`
	// Agents lists the installed or configured agents, or else the default agent.
	Agents []Agent `json:"agents,omitempty"`
}

// Agent is ready if it lacks nothing.
type Agent struct {
	Name      string `json:"name"`
	NoProgram *Lack  `json:"noProgram,omitempty"`
	NoKey     *Lack  `json:"noKey,omitempty"`
}

// Lack is worded for the runner's operator.
type Lack struct {
	Cause string `json:"cause"`
	Fix   string `json:"fix"`
}

// Ready reports whether it lacks nothing.
func (a Agent) Ready() bool { return a.NoProgram == nil && a.NoKey == nil }

// Suffice reports whether some job can be done. A runner that tells nothing is taken to have what it needs.
func (c Capabilities) Suffice() bool {
	return c.NoSandbox == nil && (len(c.Agents) == 0 || slices.ContainsFunc(c.Agents, Agent.Ready))
}
