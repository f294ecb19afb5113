package demo

import (
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

const specFolder = "specs/001-shelf"

const tasks = `# Tasks: Shelf

## Phase 1: Basics

- [x] T001 Keep a list of items
- [x] T002 Print the list
- [ ] T003 Count the items
- [ ] T004 Sort the items
`

var trunk = standin.Commit{Branch: standin.DefaultBranch, Message: "Start the project", Files: map[string]string{
	".agent-harness.yml":     "version: 1\nrun:\n  verify: test $(sh count.sh) -eq 2\n",
	specFolder + "/spec.md":  "# Shelf\n\nA shelf lists, counts and sorts its items.\n",
	specFolder + "/plan.md":  "# Plan\n\nOne small shell script for each feature.\n",
	specFolder + "/tasks.md": tasks,
}}

// chain is three pull requests, each built on the last.
var chain = []standin.Commit{
	{Branch: "001-shelf--items", From: standin.DefaultBranch, Message: "Keep a list of items", Files: map[string]string{"items.txt": "jam\ntea\n"}},
	{Branch: "001-shelf--print", From: "001-shelf--items", Message: "Print the list", Files: map[string]string{"print.sh": "cat items.txt\n"}},
	{Branch: "001-shelf--docs", From: "001-shelf--print", Message: "Explain the scripts", Files: map[string]string{"README.md": "Run a script with sh.\n"}},
}

var agentScript = scripted.New(append(ledgerRules, scripted.Always(scripted.Write("count.sh", "wc -l < items.txt\n"), scripted.Say("I added count.sh.")))...)
