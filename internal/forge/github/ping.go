package github

import "context"

// Ping implements forge.Forge. An App asks as itself, which needs no installation.
func (f *Forge) Ping(ctx context.Context) (err error) {
	switch account := f.account.(type) {
	case *person:
		_, _, err = account.sdk.Users.Get(ctx, "")
	case *app:
		_, _, err = account.sdk.Apps.Get(ctx, "")
	case polledApp:
		_, _, err = account.sdk.Apps.Get(ctx, "")
	}
	return err
}
