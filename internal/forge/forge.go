package forge

import (
	"context"
	"net/http"
)

// Forge is one code host and the bot's account on it. It is safe for concurrent use.
type Forge interface {
	Kind() Kind
	// Webhook checks deliveries against secret and hands their events to sink.
	Webhook(secret string, sink Sink) http.Handler
	// Repo looks a repository up by name.
	Repo(ctx context.Context, name string) (Repo, error)
	// Repos lists the repositories that a token can push to. An App lists none if
	// webhooks announce them, since listing takes a token for them all.
	Repos(ctx context.Context) ([]Repo, error)
	// Ping makes one request that needs the bot's credentials, and no repository.
	Ping(ctx context.Context) error
	// Client makes no request itself.
	Client(Repo) Client
	// RateLimit is that of the account or installation with the fewest requests
	// left, as the last replies told. It is zero until one has.
	RateLimit() RateLimit
}

// RateLimit counts requests.
type RateLimit struct {
	Remaining, Limit int64
	// PollsPerMinute is the rate that is allowed where a reply of 304 counts like any other. It is zero elsewhere.
	PollsPerMinute int64
}

// InReserve reports whether only the fifth is left that polling leaves to real work.
func (l RateLimit) InReserve() bool { return l.Remaining < l.Limit/5 }

// Client acts on one repository. A list is whole or an error, never a part.
type Client interface {
	Repository
	Pulls
	Comments
	Statuses
	Authoring
	Landing
	Feedback
	// RateLimit is the one that its requests count against, as the last reply told. It is zero until one has.
	RateLimit() RateLimit
}
