package runner

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/google/renameio/v2"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/lib/untrusted"
	"github.com/agentharness/agent-harness/runner/profile"
	"github.com/agentharness/agent-harness/runner/sandbox"
)

const maxLoginBytes = 64 << 10

// A login is the operator's file of subscription tokens for one agent. The
// agent renews them itself, so it needs the real ones.
type login struct {
	file   string
	inHome string
	mu     sync.Mutex
}

func openLogins(files map[string]string) (map[string]*login, error) {
	logins := map[string]*login{}
	for name, file := range files {
		name = profile.Name(name)
		places := profile.For(name).Login.Files
		if len(places) == 0 {
			return nil, fmt.Errorf("HARNESS_LOGINS: %q is none of claude, codex and gemini", name)
		}
		file, err := filepath.EvalSymlinks(strings.TrimSpace(file))
		if err != nil {
			return nil, fmt.Errorf("HARNESS_LOGINS: %w", err)
		}
		logins[name] = &login{file: file, inHome: places[0]}
		if _, err := logins[name].read(); err != nil {
			return nil, fmt.Errorf("HARNESS_LOGINS: %w", err)
		}
	}
	return logins, nil
}

func (l *login) read() ([]byte, error) {
	content, err := os.ReadFile(l.file)
	if err == nil && !json.Valid(content) {
		err = fmt.Errorf("%s is not JSON, as the file ~/%s of a logged-in agent is", l.file, l.inHome)
	}
	return content, err
}

// lend puts a copy in an agent's home, and returns its content.
func (l *login) lend(home *os.Root, owner sandbox.Owner) ([]byte, error) {
	content, err := l.read()
	if err != nil {
		return nil, err
	}
	return content, putInHome(home, owner, l.inHome, content)
}

// takeBack removes the copy, and returns its content if the agent renewed it.
// That replaces the operator's file, since a refresh token may work only once.
func (l *login) takeBack(home *os.Root, lent []byte) (renewed []byte, err error) {
	renewed = untrusted.ReadStart(home, l.inHome, maxLoginBytes)
	_ = home.RemoveAll(l.inHome) // the whole home goes with the job
	if bytes.Equal(renewed, lent) || !json.Valid(renewed) || len(tokensIn(renewed)) == 0 {
		return nil, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if current, err := l.read(); err != nil || !bytes.Equal(current, lent) {
		return renewed, err // another job or the operator was first
	}
	return renewed, renameio.WriteFile(l.file, renewed, 0o600)
}

var tokenField = regexp.MustCompile(`(?i)(?:token|key|secret)"\s*:\s*"([^"]+)"`)

func tokensIn(content []byte) []string {
	return slicesx.Map(tokenField.FindAllSubmatch(content, -1), func(match [][]byte) string { return string(match[1]) })
}
