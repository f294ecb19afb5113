package agent

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"

	"github.com/agentharness/agent-harness/internal/lib/untrusted"
)

var errTooLarge = errors.New("too large")

// readRegular returns the text of a file that an agent could have replaced.
// With errTooLarge it returns the first limit bytes.
func readRegular(root *os.Root, name string, limit int) (string, error) {
	file, err := untrusted.Open(root, name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(unicode.UTF8BOM.NewDecoder().Reader(file), int64(limit)+1))
	if len(text) > limit {
		return firstBytes(string(text), limit), fmt.Errorf("%w: over %d KiB", errTooLarge, limit>>10)
	}
	return string(text), err
}
