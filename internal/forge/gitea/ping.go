package gitea

import "context"

// Ping implements forge.Forge.
func (f *Forge) Ping(ctx context.Context) error {
	_, _, err := f.api(ctx).GetMyUserInfo()
	return err
}
