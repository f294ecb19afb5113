package handlers

import (
	"cmp"
	"context"
	"regexp"

	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/run/stack"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/runner/profile"
)

var (
	specFlag  = command.Flag{Name: "spec", Value: "S"}
	agentFlag = command.Flag{Name: "agent", Value: "A"}
	agentName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,39}$`)
)

var runCommand = slashCommand{
	Definition: command.Definition{
		Name: "run", Takes: "WHAT",
		Flags: []command.Flag{{Name: "stack", Value: "task", Optional: true}, {Name: "parallel"}, agentFlag, specFlag, {Name: "no-verify"}, {Name: "force"}, {Name: "again"}, landFlag},
		Help: "Has an agent do tasks: ids, `T005-T008`, `phase 3`, `US1`, `next` or `all`. `--stack` opens a chained pull request for each phase or task, " +
			"and `--parallel` does user stories side by side. `--again` redoes completed tasks. The lines that follow are extra instructions.",
	},
	onIssues: true,
	do:       orLanding(once(startRun)),
}

func startRun(ctx context.Context, req request) (string, error) {
	shape, err := stackShape(req)
	if err != nil {
		return "", err
	}
	start, err := startingPoint(ctx, req)
	if err != nil {
		return "", err
	}
	snapshot := start.Snapshot
	agent, err := chooseAgent(req, snapshot.Config.Agents.Default)
	if err != nil {
		return "", err
	}
	s, err := req.Runs.Specs().Load(ctx, req.pull, start.Head, spec.Hints{Spec: req.Value("spec"), What: req.Arguments})
	if err != nil {
		return "", err
	}
	if err := assumeQueuedWork(ctx, req, s); err != nil {
		return "", err
	}
	asked := run.Request{Spec: s.Path, Agent: agent, NoVerify: req.Has("no-verify"), Force: req.Has("force"), Again: req.Has("again"), Instructions: comment.Typed(req.Following)}
	selection, err := kinds.SelectTasks(s, req.Arguments, asked)
	if err != nil {
		return "", err
	}
	if len(selection.Phases) == 0 {
		return render.NothingToRun(selection, s.Warnings()), nil
	}
	r := kinds.Selected(req.id, req.pull, asked, selection)
	if err := req.Runs.Admit(ctx, &r.Request, s); err != nil {
		return "", err
	}
	r.Notice = render.RunNotice(snapshot.ConfigErr, selection, s.Warnings())
	if opensPulls(req) {
		return "", req.queueStack(ctx, stack.Plan(asLayer(req, *r, start.Branch), s, selection, shape))
	}
	return "", req.queue(ctx, r)
}

func chooseAgent(req request, otherwise string) (string, error) {
	agent := profile.Name(cmp.Or(req.Value("agent"), otherwise))
	if !agentName.MatchString(agent) {
		return "", refusal.New(render.Code(agent) + " is not the name of an agent. Try `claude`, `gemini` or `codex`.")
	}
	return agent, nil
}

// assumeQueuedWork counts the tasks of this branch's earlier runs as done, so that `next`
// means the one after them, and a task may depend on them. The run checks its
// dependencies again when its turn comes.
func assumeQueuedWork(ctx context.Context, req request, s *spec.Spec) error {
	earlier, err := req.Runs.Active(ctx, req.pull.Conversation())
	for _, r := range earlier {
		if r.Request.Spec == s.Path && r.Layer == nil {
			kinds.AssumeDone(s, r)
		}
	}
	return err
}
