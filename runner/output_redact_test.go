package runner

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fileLine is a piece of a file in a recording.
type fileLine struct {
	Data []byte `json:"data"`
}

func TestRedaction(t *testing.T) {
	hide := secrets{}.with("abcdef", "defghijk", "short", "first line\r\nsecond line\n")
	for text, want := range map[string]string{
		"1 abcdef 2 abcdefabcdef":             "1 [redacted] 2 [redacted][redacted]",
		"overlap abcdefghijk.":                "overlap [redacted].",
		"short, abcde":                        "short, abcde",
		"\x1b[01;31m\x1b[Kabc\x1b[m\x1b[Kdef": "[redacted]",
		"a\x00b\xffc\u200bd\u009be\x1b(Bf é":  "[redacted] é",
		"abc\x1b]8;;link\x1b\\de\x1b]0;t\af":  "[redacted]",
		"\x1b]never ended\nkept\tas is":       "\nkept\tas is",
		"> second line":                       "> [redacted]",
	} {
		assert.Equal(t, want, hide.remove(text))
	}
}

func TestRedactionIsTheSameHoweverWritesDivideTheText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(length int) string {
		letters := make([]byte, length)
		for i := range letters {
			letters[i] = "ab"[random.IntN(2)]
		}
		return string(letters)
	}
	for range 3000 {
		hide := secrets{}.with(word(6), word(6+random.IntN(4)))
		noise := []string{"", "\x1b[1;31m", "\u202e", "\x00"}[random.IntN(4)]
		text := word(random.IntN(20)) + "é" + hide[0][:3] + noise + hide[0][3:] + word(random.IntN(20))
		var streamed strings.Builder
		w := hide.writer(&streamed)
		for rest := text; rest != ""; {
			n := 1 + random.IntN(min(len(rest), 8))
			_, _ = w.Write([]byte(rest[:n]))
			require.Less(t, len(w.pending), 10)
			rest = rest[n:]
		}
		w.flush()
		require.Equal(t, hide.remove(text), streamed.String(), "%s in %s", hide, text)
		for _, secret := range hide {
			require.NotContains(t, streamed.String(), secret)
		}
	}
}

func TestARecordedFileLosesOnlyItsSecrets(t *testing.T) {
	line := func(data string) []byte {
		encoded, err := json.Marshal(fileLine{[]byte(data)})
		require.NoError(t, err)
		return append(encoded, '\n')
	}
	recording := &newTrace().recording
	_, err := (&recordingWriter{stream: recording, secrets: secrets{"abcdef"}}).Write(line("\x00abcdef\xff\x1b[m"))
	require.NoError(t, err)
	var data []byte
	for each := range bytes.Lines(recording.unsent) {
		var piece fileLine
		require.NoError(t, json.Unmarshal(each, &piece))
		data = append(data, piece.Data...)
	}
	assert.Equal(t, "\x00[redacted]\xff\x1b[m", string(data))
}

func TestSecretsAreKnownByTheirVariables(t *testing.T) {
	assert.Equal(t, secrets{"a-token", "an-aws-key", "pass word", "pass+word"}, secrets{}.with(secretsIn([]string{
		"HARNESS_GITHUB_TOKEN=a-token", "AWS_SECRET_ACCESS_KEY=an-aws-key", "DB=postgres://app:pass%20word@db",
		"GIT_AUTHOR_NAME=writer", "SSH_AUTH_SOCK=/run/agent", "HARNESS_GITHUB_WEBHOOK_SECRET_FILE=/run/secret", "PWD=/home/writer",
	})...))
}
