package health

import (
	"regexp"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/excerpt"
)

const (
	maxCause = 600
	redacted = "[redacted]"
	// shortestSecret keeps a value such as "1" from blanking out ordinary text.
	shortestSecret = 6
)

// Secrets are a server's. An error can hold one, since a proxy may quote the request that it refuses.
type Secrets []string

// credential finds the tokens that the server mints, and a secret that was cut short.
var credential = regexp.MustCompile(`(?i)\b(bearer|basic|token:?) +[\w.~+/=-]*\d[\w.~+/=-]{7,}`)

// Cause makes an error's text fit to store and show.
func (s Secrets) Cause(text string) string {
	for _, secret := range s {
		if len(secret) >= shortestSecret {
			text = strings.ReplaceAll(text, secret, redacted)
		}
	}
	return excerpt.Start(credential.ReplaceAllString(text, "$1 "+redacted), maxCause)
}
