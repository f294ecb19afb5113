package briefing

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/run/job"
)

const (
	// imageTimeout bounds all downloads together, since a pass waits for them.
	imageTimeout = 30 * time.Second
	// maxAddresses bounds those that are looked at.
	maxAddresses = 40
	maxNameRunes = 200
)

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// Unseen is an image that an agent is not given.
type Unseen struct {
	Name, Why string
	// Elsewhere is set if it is no upload, like a badge.
	Elsewhere bool
}

// Images fetches the images of the request, then of the openings, then of the comments from the newest back.
func (f Facts) Images(ctx context.Context, request []forge.Comment) (images []job.Image, unseen []Unseen) {
	ctx, cancel := context.WithTimeout(ctx, imageTimeout)
	defer cancel()
	texts := slices.Clone(request)
	for _, opening := range f.Openings {
		texts = append(texts, forge.Comment{Conversation: opening.Conversation, Body: opening.Text})
	}
	for _, c := range slices.Backward(f.Comments) {
		texts = append(texts, c)
	}
	seen, downloads := map[string]bool{}, map[forge.Conversation]forge.Download{}
	for _, text := range texts {
		for _, address := range comment.Images(text.Body) {
			if seen[address] {
				continue
			}
			seen[address] = true
			if len(seen) > maxAddresses {
				return images, append(unseen, Unseen{Name: excerpt.Line(address, maxNameRunes), Why: "there are too many, and those after it are left out too"})
			}
			if downloads[text.Conversation] == nil && f.Uploads != nil && text.Number() != 0 {
				downloads[text.Conversation] = f.Uploads(text.Conversation)
			}
			image, err := fetch(ctx, downloads[text.Conversation], address, len(images))
			if err != nil {
				unseen = append(unseen, Unseen{Name: image.Name, Why: err.Error(), Elsewhere: errors.Is(err, forge.ErrNoUpload)})
			} else {
				images = append(images, image)
			}
		}
	}
	return images, unseen
}

func fetch(ctx context.Context, download forge.Download, address string, before int) (job.Image, error) {
	image := job.Image{Name: excerpt.Line(address, maxNameRunes)}
	if download == nil {
		return image, forge.ErrNoUpload
	} else if before == job.MaxImages {
		return image, fmt.Errorf("an agent gets at most %d images", job.MaxImages)
	}
	data, err := download(ctx, address, job.MaxImageBytes)
	image.Data, image.MediaType = data, http.DetectContentType(data)
	switch {
	case errors.Is(err, forge.ErrTooLarge):
		return image, fmt.Errorf("it is over %d MiB", job.MaxImageBytes>>20)
	case errors.Is(err, forge.ErrNoUpload):
		return image, forge.ErrNoUpload
	case err != nil:
		zerolog.Ctx(ctx).Warn().Err(err).Msg("An image could not be downloaded")
		return image, errors.New("the forge did not hand it out")
	case !slices.Contains(imageTypes, image.MediaType):
		return image, errors.New("it is not PNG, JPEG, GIF or WebP")
	}
	return image, nil
}
