package kinds

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWhichLinesDealWithAThread(t *testing.T) {
	for words, want := range map[string]bool{
		"": false, "not done: no time": false, "**Not done** - later": false, "Not addressed.": false, "skipped": false, "TODO": false,
		"renamed it": true, "Skipped rows are now counted": true, "todo.go is gone": true, "not needed: it is right as it is": true,
	} {
		require.Equal(t, want, replies{"R1": words}.dealsWith(0), words)
	}
}
