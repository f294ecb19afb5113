package profile

// Quirks are how an ACP program behaves when its model fails.
type Quirks struct {
	// KeepsFailedPrompt is whether a prompt that got no answer stays in the conversation.
	KeepsFailedPrompt bool
	// HidesEmptyAnswer is whether a turn ends as a success when the model sent nothing.
	HidesEmptyAnswer bool
	// HidesBrokenStream is the same for an answer that stops short. No usage then follows its text.
	HidesBrokenStream bool
}

// QuirksOf goes by the name that a program gives itself in ACP. The agent's
// name would not do: an operator can put any command behind it.
func QuirksOf(program string) Quirks {
	switch program {
	case "@agentclientprotocol/claude-agent-acp", "@agentclientprotocol/codex-acp":
		return Quirks{KeepsFailedPrompt: true, HidesEmptyAnswer: true}
	case "gemini-cli":
		return Quirks{HidesEmptyAnswer: true, HidesBrokenStream: true}
	case "OpenCode":
		return Quirks{HidesEmptyAnswer: true}
	default:
		return Quirks{}
	}
}
