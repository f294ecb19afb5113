package gitlab

import (
	"context"

	gl "github.com/xanzy/go-gitlab"
)

// Ping implements forge.Forge.
func (f *Forge) Ping(ctx context.Context) error {
	_, _, err := f.api.Users.CurrentUser(gl.WithContext(ctx))
	return err
}
