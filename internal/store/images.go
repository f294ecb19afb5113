package store

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/agentharness/agent-harness/internal/run/job"
)

// putImages stores the bytes of a job's images as one blob, and notes their sizes in the job.
func (s *Store) putImages(ctx context.Context, j *job.Job) (blob string, err error) {
	if len(j.Images) == 0 {
		return "", nil
	}
	if len(j.Images) > job.MaxImages {
		return "", fmt.Errorf("a job has %d images, and may have %d", len(j.Images), job.MaxImages)
	}
	j.Images = slices.Clone(j.Images)
	var parts []io.Reader
	for i, image := range j.Images {
		if len(image.Data) == 0 || len(image.Data) > job.MaxImageBytes {
			return "", fmt.Errorf("the image %q is empty or over %d MiB", image.Name, job.MaxImageBytes>>20)
		}
		j.Images[i].Size = len(image.Data)
		parts = append(parts, bytes.NewReader(image.Data))
	}
	return s.putBlob(ctx, io.MultiReader(parts...))
}

// CopyImages writes out the bytes of a running job's images.
func (s *Store) CopyImages(ctx context.Context, t Ticket, to io.Writer) error {
	return s.copyJobBlob(ctx, t, "images", to)
}
