package scripted

// Only tests use the actions of this file. Those of the demo are in script.go.

// Delete removes a file or folder, once the client permits.
func Delete(path string) Action { return Action{Kind: remove, Path: path} }

// Think sends a piece of reasoning.
func Think(text string) Action { return Action{Kind: think, Text: text} }

// Note writes a coding agent's notes.
func Note(text string) Action { return Leave("notes.md", text) }

// NoChangeNeeded declares that outcome.
func NoChangeNeeded(reason string) Action { return declare("outcome", "no_change_needed", reason) }

// Accept gives that verdict.
func Accept(reason string) Action { return declare("verdict", "accept", reason) }

// Reject gives that verdict.
func Reject(reason string) Action { return declare("verdict", "reject", reason) }

// Hang says nothing until the client goes away, and ignores its cancellation.
func Hang() Action { return Action{Kind: hang} }

// Crash makes Agent return an error with this text, without an answer to the prompt.
func Crash(text string) Action { return Action{Kind: crash, Text: text} }

// Raw prints a line as it is, between the messages of the protocol.
func Raw(line string) Action { return Action{Kind: raw, Text: line} }

// BrokenJSON prints half a message.
func BrokenJSON() Action { return Raw(`{"jsonrpc":"2.0","method":"session/upd`) }

// Fail answers the prompt with an error.
func Fail(message string) Action { return Action{Kind: fail, Text: message} }

// Overflow fails as claude does when its context is full.
func Overflow() Action { return Fail("Internal error: Prompt is too long") }

// Overloaded fails as claude does when it has given up on its model.
func Overloaded() Action { return Fail("Internal error: API Error: 529 Overloaded.") }

// AfterOutage is in the prompt that follows such a failure, once a tool has run.
const AfterOutage = "The connection to the model failed"

// Stop ends the turn with one of ACP's stop reasons, such as "refusal".
func Stop(reason string) Action { return Action{Kind: stop, Text: reason} }

// FloodText says that many bytes, in valid messages of 4 KiB.
func FloodText(bytes int64) Action { return Action{Kind: floodText, Count: bytes} }

// FloodStdout prints that many bytes that are not ACP, with no line break.
func FloodStdout(bytes int64) Action { return Action{Kind: floodStdout, Count: bytes} }

// FloodStderr prints that many bytes on the process's standard error.
func FloodStderr(bytes int64) Action { return Action{Kind: floodStderr, Count: bytes} }

// SavePrompt appends the prompt to a file, followed by PromptEnd.
func SavePrompt(path string) Action { return Action{Kind: savePrompt, Path: path} }

// PromptEnd separates saved prompts.
const PromptEnd = "\n\f\n"
