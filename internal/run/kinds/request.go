package kinds

import "github.com/agentharness/agent-harness/internal/lib/refusal"

// MaxRequestBytes lets a request reach the agent whole.
const MaxRequestBytes = 32 << 10

// CheckLength refuses a request that would have to be cut.
func CheckLength(words string) error {
	if len(words) > MaxRequestBytes {
		return refusal.Errorf("That is over %d KiB of text. Commit the details as a file, and name it.", MaxRequestBytes>>10)
	}
	return nil
}
