package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/coder/acp-go-sdk"

	"github.com/agentharness/agent-harness/runner/profile"
)

// A session is one ACP conversation about one request.
type session struct {
	connection
	updates   updates
	denyTools bool
	quirks    profile.Quirks
	servers   []MCPServer
	// takesImages is what the agent has announced.
	takesImages bool
}

func newSession(child *child, denyTools bool, servers []MCPServer) *session {
	s := &session{updates: updates{events: child.events, running: map[string]*tail{}}, denyTools: denyTools, servers: servers}
	s.connection = connection{child: child, onNotification: s.updates.handle, onCall: s.answer}
	return s
}

func (s *session) run(ctx context.Context, req Request, agentProfile profile.Profile, model string) error {
	id, err := s.open(ctx, req, agentProfile, model)
	if err != nil {
		return rewordError("the agent did not start", err)
	}
	if !s.takesImages {
		req = withoutImages(req)
	}
	err = s.promptUntilDone(ctx, id, promptBlocks(req.Prompt, req.Images))
	if err != nil && len(req.Images) > 0 && s.updates.toolCalls == 0 && imageRejection().MatchString(err.Error()) {
		return errImagesRejected
	}
	for err == nil {
		next := s.steeredPrompt()
		if next == "" {
			break
		}
		err = s.promptUntilDone(ctx, id, promptBlocks(next, nil))
	}
	return err
}

func (s *session) open(ctx context.Context, req Request, agentProfile profile.Profile, model string) (acp.SessionId, error) {
	// No capability is offered: a file or terminal served from here would be outside the agent's sandbox.
	var agent acp.InitializeResponse
	if err := s.call(ctx, acp.AgentMethodInitialize, acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber}, &agent); err != nil {
		return "", err
	}
	if agent.ProtocolVersion != acp.ProtocolVersionNumber {
		return "", fmt.Errorf("the agent speaks version %d of ACP, not %d", agent.ProtocolVersion, acp.ProtocolVersionNumber)
	}
	if len(s.servers) > 0 && !agent.AgentCapabilities.McpCapabilities.Http {
		return "", ErrNoMCP
	}
	s.takesImages = agent.AgentCapabilities.PromptCapabilities.Image
	s.updates.events.steering.supported = decode[struct {
		Supported bool `json:"supported"`
	}](agent.Meta["steering"]).Supported
	if agent.AgentInfo != nil {
		s.quirks = profile.QuirksOf(agent.AgentInfo.Name)
	}

	request := acp.NewSessionRequest{Cwd: req.Dir, McpServers: forACP(s.servers), Meta: agentProfile.SessionMeta}
	if req.Outbox != "" && agent.AgentCapabilities.SessionCapabilities.AdditionalDirectories != nil {
		request.AdditionalDirectories = []string{req.Outbox}
	}
	var opened acp.NewSessionResponse
	if err := s.call(ctx, acp.AgentMethodSessionNew, request, &opened); err != nil {
		return "", err
	}
	mode := agentProfile.Mode
	if s.denyTools && agentProfile.ReadOnlyMode != "" {
		mode = agentProfile.ReadOnlyMode
	}
	if err := s.chooseMode(ctx, opened, acp.SessionModeId(mode)); err != nil {
		return "", err
	}
	if model == "" || agentProfile.ModelByEnv() {
		return opened.SessionId, nil
	}
	return opened.SessionId, s.chooseModel(ctx, opened, model)
}

func (s *session) chooseMode(ctx context.Context, opened acp.NewSessionResponse, mode acp.SessionModeId) error {
	offered := func(m acp.SessionMode) bool { return m.Id == mode }
	if opened.Modes == nil || opened.Modes.CurrentModeId == mode || !slices.ContainsFunc(opened.Modes.AvailableModes, offered) {
		return nil
	}
	return s.call(ctx, acp.AgentMethodSessionSetMode, acp.SetSessionModeRequest{SessionId: opened.SessionId, ModeId: mode}, new(json.RawMessage))
}

func (s *session) chooseModel(ctx context.Context, opened acp.NewSessionResponse, model string) error {
	for _, option := range opened.ConfigOptions {
		if choice := option.Select; choice != nil && choice.Category != nil && *choice.Category == acp.SessionConfigOptionCategoryModel {
			set := acp.SetSessionConfigOptionValueId{SessionId: opened.SessionId, ConfigId: choice.Id, Value: acp.SessionConfigValueId(model)}
			err := s.call(ctx, acp.AgentMethodSessionSetConfigOption, set, new(json.RawMessage))
			return rewordError(fmt.Sprintf("the agent rejected the model %q", model), err)
		}
	}
	return nil
}

// answer serves a request of the agent.
func (s *session) answer(msg *incoming) (any, *acp.RequestError) {
	if msg.Method != acp.ClientMethodSessionRequestPermission {
		return nil, acp.NewMethodNotFound(msg.Method)
	}
	request := paramsOf[struct {
		Options [maxItems]struct {
			ID   acp.PermissionOptionId   `json:"optionId"`
			Kind acp.PermissionOptionKind `json:"kind"`
		} `json:"options"`
	}](msg)
	// Ids differ between agents. "Once" comes first, since "always" may write settings into the worktree.
	kinds := []acp.PermissionOptionKind{acp.PermissionOptionKindAllowOnce, acp.PermissionOptionKindAllowAlways}
	if s.denyTools {
		kinds = []acp.PermissionOptionKind{acp.PermissionOptionKindRejectOnce, acp.PermissionOptionKindRejectAlways}
	}
	for _, kind := range kinds {
		for _, option := range request.Options {
			if option.Kind == kind {
				return acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeSelected(option.ID)}, nil
			}
		}
	}
	return acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeCancelled()}, nil
}
