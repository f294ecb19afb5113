package image

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/agentharness/agent-harness/internal/lib/document"
)

// Devcontainer stands for the image that a repository's devcontainer.json names.
const Devcontainer = "devcontainer"

const (
	maxDevcontainerBytes = 128 << 10
	supported            = `Only a ready image in "image" is supported: build and push one, as with ` + "`devcontainer build --push`, and name it there or in run.image"
)

// OfDevcontainer returns the name of the image in the default branch's files.
func OfDevcontainer(files fs.FS) (string, error) {
	file, err := findDevcontainer(files)
	if err != nil {
		return "", err
	}
	text, err := fs.ReadFile(files, file)
	if err == nil {
		text, err = document.UTF8(text)
	}
	if err != nil {
		return "", err
	}
	var settings struct {
		Image                                string
		Build, DockerFile, DockerComposeFile json.RawMessage
		Features                             map[string]json.RawMessage
	}
	// The parser wants a line end after a last comment.
	text, err = hujson.Standardize(append(text, '\n'))
	if err == nil {
		err = json.Unmarshal(text, &settings)
	}
	switch {
	case err != nil:
		return "", fmt.Errorf("%s cannot be read: %w", file, err)
	case settings.DockerComposeFile != nil:
		return "", fmt.Errorf("%s needs Docker Compose. %s", file, supported)
	case settings.Build != nil || settings.DockerFile != nil:
		return "", fmt.Errorf("%s needs a build. %s", file, supported)
	case len(settings.Features) > 0:
		return "", fmt.Errorf("%s has features, which need a build. %s", file, supported)
	case strings.TrimSpace(settings.Image) == "":
		return "", fmt.Errorf("%s names no image. %s", file, supported)
	case strings.Contains(settings.Image, "${"):
		return "", fmt.Errorf("%s has a variable in the name of its image. Write the name out, there or in run.image", file)
	}
	return strings.TrimSpace(settings.Image), nil
}

// findDevcontainer looks where the specification says, in its order.
func findDevcontainer(files fs.FS) (string, error) {
	for _, place := range []string{".devcontainer/devcontainer.json", ".devcontainer.json", ".devcontainer/*/devcontainer.json"} {
		found, _ := fs.Glob(files, place) // the patterns are sound
		if len(found) > 1 {
			return "", fmt.Errorf("the default branch has several devcontainers (%s). Name the image of one in run.image", strings.Join(found, ", "))
		} else if len(found) == 0 {
			continue
		}
		info, err := fs.Stat(files, found[0])
		if err == nil && info.Size() > maxDevcontainerBytes {
			err = fmt.Errorf("%s is larger than %d KiB", found[0], maxDevcontainerBytes>>10)
		}
		return found[0], err
	}
	return "", errors.New("the default branch has no .devcontainer/devcontainer.json or .devcontainer.json")
}
