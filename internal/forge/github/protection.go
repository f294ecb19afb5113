package github

// ruleMemory is what a Forge keeps of its repositories' rules, between passes.
type ruleMemory struct{}
