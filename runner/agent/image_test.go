package agent_test

import (
	"bytes"
	"image"
	"image/png"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/scriptedtest"
	"github.com/agentharness/agent-harness/runner/agent"
)

func screenshot(t *testing.T) agent.Image {
	var data bytes.Buffer
	require.NoError(t, png.Encode(&data, image.NewGray(image.Rect(0, 0, 64, 64))))
	return agent.Image{Name: "screen.png", MediaType: "image/png", Data: data.Bytes()}
}

func TestImagesAreNamedToAnAgentThatTakesNone(t *testing.T) {
	dir := t.TempDir()

	_, err := exchange(handshake, endTurn).Run(t.Context(), agent.Request{Dir: dir, Images: []agent.Image{screenshot(t)}})

	require.NoError(t, err)
	assert.Contains(t, heard(t, dir)[2], `were left out, because you or your model cannot take them: \"screen.png\"`)
	assert.NotContains(t, heard(t, dir)[2], `"type":"image"`)
}

func TestARunGoesOnWithoutImagesThatTheModelRejects(t *testing.T) {
	shown := screenshot(t)
	program := agent.Program{Name: "scripted", Command: scriptedtest.Command(t,
		scripted.On(scripted.Image(shown.MediaType, shown.Data), scripted.Fail("API Error: 400 Could not process image")),
		scripted.On("were left out", scripted.Say("I could not see it.")),
	)}

	result, err := program.Run(t.Context(), agent.Request{Dir: t.TempDir(), Images: []agent.Image{shown}})

	require.NoError(t, err)
	assert.Equal(t, "I could not see it.", result.Text)
}
