package gitlab

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"

	"github.com/agentharness/agent-harness/internal/forge"
)

var uploadPath = regexp.MustCompile(`(?:^|/)uploads/([0-9a-f]{10,32})/([^/]*[^/.])$`)

// Uploads takes only the secret and the name from an address, and asks this project for them.
func (c *client) Uploads(forge.Conversation) forge.Download {
	return func(ctx context.Context, address string, limit int) ([]byte, error) {
		parsed, err := url.Parse(address)
		if err != nil {
			return nil, forge.ErrNoUpload
		}
		match := uploadPath.FindStringSubmatch(parsed.Path)
		if match == nil {
			return nil, forge.ErrNoUpload
		}
		address = fmt.Sprintf("%sprojects/%d/uploads/%s/%s", c.api.BaseURL(), c.id, match[1], url.PathEscape(match[2]))
		return c.forge.wire.Download(ctx, address, http.Header{"Private-Token": {c.forge.token}}, limit)
	}
}
