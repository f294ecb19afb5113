package runner

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agentharness/agent-harness/internal/lib/pause"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/runner/profile"
	"github.com/agentharness/agent-harness/runner/sandbox"
)

// capabilitiesTTL is under job.ClaimWait, so that each claim of a waiting runner tells of an agent that was installed meanwhile.
const capabilitiesTTL = 15 * time.Second

// capabilityCache is what a runner last found that it has.
type capabilityCache struct {
	mu      sync.Mutex
	found   job.Capabilities
	takenAt time.Time
}

// current keeps the last finding if a look fails for another cause than the sandbox, such as a full disk.
func (s *capabilityCache) current(ctx context.Context, r *Runner) job.Capabilities {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.takenAt) >= capabilitiesTTL {
		if found, err := r.findCapabilities(ctx); err == nil || found.NoSandbox != nil {
			s.found = found
		}
		s.takenAt = time.Now()
	}
	return s.found
}

// findCapabilities fails as CheckSandbox does.
func (r *Runner) findCapabilities(ctx context.Context) (found job.Capabilities, err error) {
	if !r.settings.Sandboxed() {
		return job.Capabilities{Agents: r.agents(func(program string) bool { return r.findOnHost(program) != "" })}, nil
	}
	err = r.probe(ctx, func(box *sandbox.Box) error {
		found.Agents = r.agents(func(program string) bool { return r.findOnHost(program) != "" && r.boxHas(ctx, box, program) })
		return r.findGit(ctx, box)
	})
	if broken, ok := errors.AsType[*sandbox.UnavailableError](err); ok && !ended(ctx) {
		return job.Capabilities{NoSandbox: r.lack(broken.Explain())}, err
	}
	return found, err
}

func (r *Runner) agents(runs func(program string) bool) (agents []job.Agent) {
	for _, name := range slicesx.Union(profile.Names(), slices.Collect(maps.Keys(r.commands))) {
		program := r.commandOf(name)[0]
		switch {
		case runs(program):
			agents = append(agents, job.Agent{Name: name, NoKey: r.missingKey(name)})
		case r.commands[name] != nil || r.findOnHost(program) != "":
			agents = append(agents, r.withoutProgram(name))
		}
	}
	if agents == nil {
		return []job.Agent{r.withoutProgram(profile.Claude)}
	}
	return agents
}

func (r *Runner) withoutProgram(name string) job.Agent {
	return job.Agent{Name: name, NoProgram: r.lack(r.whyMissing(name).Explain())}
}

// missingKey is nil where it cannot tell: another program, or a secret that the operator passes on, may reach a model in its own way.
func (r *Runner) missingKey(name string) *job.Lack {
	agentProfile := profile.For(name)
	isKnownProgram := agentProfile.Command != nil && strings.Contains(strings.Join(r.commandOf(name), " "), agentProfile.Command[0])
	passesSecret := slices.ContainsFunc(r.passedEnv(), func(entry string) bool { return secretName.MatchString(variableName(entry)) })
	switch {
	case !isKnownProgram || passesSecret || len(r.providersFor(name)) > 0 || r.logins[name] != nil:
		return nil
	case agentProfile.API.KeyVariable == "":
		return r.lack("no provider has a key", "set ANTHROPIC_API_KEY, GEMINI_API_KEY or OPENAI_API_KEY")
	}
	return r.lack(name+" has no key or login", "set "+agentProfile.API.KeyVariable+", or name a login in HARNESS_LOGINS")
}

func (r *Runner) lack(cause, fix string) *job.Lack {
	hide := r.secretsWith()
	return &job.Lack{Cause: hide.remove(cause), Fix: hide.remove(fix)}
}

// lastClaimTimeout is how long a runner that cannot start tries to tell the server why.
const lastClaimTimeout = 3 * time.Second

// checkCapabilities fails without a sandbox, since a runner that could only refuse jobs must not take them from others.
func (s *service) checkCapabilities(ctx context.Context) error {
	found, err := s.runner.findCapabilities(ctx)
	if ended(ctx) {
		return nil
	}
	s.capabilities.found, s.capabilities.takenAt = found, time.Now()
	if claim := s.claim; found.NoSandbox != nil {
		claim.Capabilities = found
		parting, stop := context.WithTimeout(ctx, lastClaimTimeout)
		defer stop()
		_, _ = s.client.claim(parting, s.token, claim) // only for the overview
	}
	return err
}

// claimIfAble asks for a job, or tells the server that the sandbox or the disk allows none. A
// claim waits at the server for a long time, so it is taken back if the disk fills meanwhile.
func (s *service) claimIfAble(claiming context.Context) (*job.Lease, error) {
	claim := s.claim
	claim.Capabilities, claim.ShortOfDisk = s.capabilities.current(claiming, s.runner), s.disk.Short()
	if claim.Capabilities.NoSandbox != nil {
		defer pause.For(claiming, job.HeartbeatEvery) // the server answers at once
	}
	if claim.ShortOfDisk {
		return s.client.claim(claiming, s.token, claim)
	}
	roomy, release := s.disk.WhileRoom(claiming)
	defer release()
	lease, err := s.client.claim(roomy, s.token, claim)
	if err != nil && ended(roomy) && !ended(claiming) {
		return nil, nil
	}
	return lease, err
}
