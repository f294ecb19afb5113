package runner

import (
	"bytes"
	"context"
	"fmt"

	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/runner/agent"
)

// loadImages fills in the bytes of a leased job's images.
func (c *client) loadImages(ctx context.Context, lease *job.Lease) error {
	if len(lease.Job.Images) == 0 {
		return nil
	}
	var all bytes.Buffer
	err := retry(ctx, serverPatience, func() error {
		all.Reset()
		return c.download(ctx, lease, job.ImagesRoute, &all, job.MaxImages*job.MaxImageBytes)
	})
	if err != nil {
		return err
	}
	for i, image := range lease.Job.Images {
		if image.Size < 0 || image.Size > all.Len() {
			return fmt.Errorf("the server sent only a part of %q", image.Name)
		}
		lease.Job.Images[i].Data = all.Next(image.Size)
	}
	return nil
}

func (e *execution) images() (images []agent.Image) {
	for _, image := range e.job.Images {
		images = append(images, agent.Image{Name: image.Name, MediaType: image.MediaType, Data: image.Data})
	}
	return images
}
