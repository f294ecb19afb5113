package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/agentharness/agent-harness/internal/lib/secret"
	"github.com/agentharness/agent-harness/internal/lib/weburl"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/runner/agent"
	"github.com/agentharness/agent-harness/runner/grant"
	"github.com/agentharness/agent-harness/runner/profile"
	"github.com/agentharness/agent-harness/runner/sandbox"
)

const mcpPrefix = "HARNESS_MCP_"

func mcpVariable(name string) string { return variableFor(mcpPrefix, name) }

// readMCPServers returns the operator's servers, by names that are spelt as those of agents are.
func (r *Runner) readMCPServers() (map[string]sandbox.MCPServer, error) {
	if r.local {
		return nil, nil
	}
	servers := map[string]sandbox.MCPServer{}
	for _, entry := range r.settings.Environ {
		variable, value, _ := strings.Cut(entry, "=")
		if !strings.HasPrefix(variable, mcpPrefix) || strings.TrimSpace(value) == "" {
			continue
		}
		server, err := r.readMCPServer(strings.TrimSuffix(strings.TrimSuffix(variable, "_TOKEN_FILE"), "_TOKEN"))
		if err != nil {
			return nil, err
		}
		servers[server.Name] = server
	}
	for _, granted := range r.grants.Names(grant.MCP) {
		if servers[profile.Name(granted)].URL == nil {
			return nil, fmt.Errorf("HARNESS_GRANTS: there is no MCP server %s; set %s to its URL", granted, mcpVariable(granted))
		}
	}
	return servers, nil
}

func (r *Runner) readMCPServer(variable string) (server sandbox.MCPServer, err error) {
	name, hasName := strings.CutPrefix(variable, mcpPrefix)
	server.Name = profile.Name(name)
	parsed, isWeb := weburl.Parse(strings.TrimSpace(r.getenv(variable)))
	server.URL = parsed
	switch {
	case !hasName || name == "":
		return server, fmt.Errorf("an MCP server needs a name, as in %s and %[1]s_TOKEN", mcpVariable("name"))
	case !isWeb:
		return server, fmt.Errorf("%s must be the URL of an MCP server, with http:// or https://; a command is not supported", variable)
	case server.URL.User != nil:
		return server, fmt.Errorf("%s must not hold a login; put the server's key in %[1]s_TOKEN", variable)
	}
	key, err := secret.Read(variable+"_TOKEN", r.getenv(variable+"_TOKEN"), r.getenv(variable+"_TOKEN_FILE"))
	server.Key = strings.TrimSpace(strings.TrimPrefix(key, "Bearer "))
	if strings.ContainsAny(server.Key, "\r\n") {
		return server, fmt.Errorf("%s_TOKEN must be one line", variable)
	}
	return server, err
}

func (r *Runner) mcpKeys() (keys []string) {
	for _, server := range r.mcp {
		keys = append(keys, server.Key)
	}
	return keys
}

// mcpServersOf returns the servers that a job asks for. A job in which no agent runs has none.
func (r *Runner) mcpServersOf(j job.Job) (servers []sandbox.MCPServer, err error) {
	if r.local || j.CheckOnly {
		return nil, nil
	}
	for _, name := range j.MCP {
		name = profile.Name(name)
		server, isKnown := r.mcp[name]
		isGranted := slices.ContainsFunc(r.grants.Names(grant.MCP), func(spelt string) bool {
			return profile.Name(spelt) == name && r.grants.Allows(j.FullName, grant.MCP, spelt)
		})
		switch {
		case !isKnown:
			return nil, stop(job.MCPFailed, "The runner has no MCP server %s. Correct run.mcp, or have its operator set %s.", name, mcpVariable(name))
		case !isGranted:
			return nil, stop(job.MCPFailed, "The MCP server %s is not granted to this repository. The runner's operator can add %s=mcp:%[1]s to HARNESS_GRANTS.", name, j.FullName)
		case !slices.Contains(servers, server):
			servers = append(servers, server)
		}
	}
	return servers, nil
}

// CheckMCPServers pings each of the operator's servers. By its name, it gives nil or the cause of a fault.
func (r *Runner) CheckMCPServers(ctx context.Context) map[string]error {
	faults := map[string]error{}
	for name, server := range r.mcp {
		faults[name] = r.checkMCPServer(ctx, server)
	}
	return faults
}

func (r *Runner) checkMCPServer(ctx context.Context, server sandbox.MCPServer) error {
	if err := server.Check(ctx, r.route); err != nil {
		return stop(job.MCPFailed, "The MCP server %s does not work: %v. The runner's operator sets it in %s and %[3]s_TOKEN.", server.Name, err, mcpVariable(server.Name))
	}
	return nil
}

// findMCPServers checks the job's servers. It comes before the install and setup, whose minutes would be wasted.
func (e *execution) findMCPServers(ctx context.Context) (err error) {
	e.mcp, err = e.runner.mcpServersOf(e.job)
	var checks errgroup.Group
	for _, server := range e.mcp {
		checks.Go(func() error { return e.runner.checkMCPServer(ctx, server) })
	}
	return errors.Join(err, checks.Wait())
}

// lendMCP opens the job's servers to one run of its agent. Setup has the same room, and so must not find them open.
func (e *execution) lendMCP(program *agent.Program) (takeBack func()) {
	if len(e.mcp) == 0 {
		return func() {}
	}
	pass := e.proxy.AdmitToMCP(e.mcp)
	for _, server := range e.mcp {
		program.MCP = append(program.MCP, agent.MCPServer{Name: server.Name, URL: pass.URL(server.Name), Token: pass.Key})
	}
	program.Env = slices.Concat(profile.For(program.Name).MCPEnv, program.Env)
	return pass.Revoke
}
