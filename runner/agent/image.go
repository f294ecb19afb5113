package agent

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Image is a picture that goes with a prompt.
type Image struct {
	// Name is how the prompt refers to it.
	Name string
	// MediaType is, for instance, image/png. Models commonly take PNG, JPEG, GIF and WebP.
	MediaType string
	Data      []byte
}

// promptBlocks puts each image after its name, since a block has no place for one.
func promptBlocks(prompt string, images []Image) []acp.ContentBlock {
	blocks := []acp.ContentBlock{acp.TextBlock(prompt)}
	for _, image := range images {
		blocks = append(blocks,
			acp.TextBlock(fmt.Sprintf("\n\nThe image %q:\n", image.Name)),
			acp.ImageBlock(base64.StdEncoding.EncodeToString(image.Data), image.MediaType))
	}
	return blocks
}

// withoutImages names the images in the prompt, so that the agent does not guess what they show.
func withoutImages(req Request) Request {
	if len(req.Images) == 0 {
		return req
	}
	names := slicesx.Map(req.Images, func(image Image) string { return fmt.Sprintf("%q", image.Name) })
	req.Prompt += "\n\nThese images were left out, because you or your model cannot take them: " + strings.Join(names, ", ") +
		". If the work depends on what they show, say so.\n"
	req.Images = nil
	return req
}

var (
	errImagesRejected = errors.New("the images were rejected")
	// imageRejection matches how providers and agents word a damaged image, or a model that reads only text.
	imageRejection = anyOf(`^the agent failed: (?s:.*)image`)
)
