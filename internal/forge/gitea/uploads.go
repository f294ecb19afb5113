package gitea

import (
	"context"
	"net/http"
	"regexp"

	"github.com/agentharness/agent-harness/internal/forge"
)

var attachmentPath = regexp.MustCompile(`(?:^|/)(attachments/[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$`)

// Uploads takes only the id from an address, and asks this repository for it.
func (c *client) Uploads(forge.Conversation) forge.Download {
	return func(ctx context.Context, address string, limit int) ([]byte, error) {
		match := attachmentPath.FindStringSubmatch(address)
		if match == nil {
			return nil, forge.ErrNoUpload
		}
		wire := c.forge.wire
		return wire.Download(ctx, wire.URL.String()+c.repo.Name+"/"+match[1], http.Header{"Authorization": {"token " + c.forge.token}}, limit)
	}
}
