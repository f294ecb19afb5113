package forge

import "context"

// MaxDeliveryBytes is the largest webhook body that is read.
const MaxDeliveryBytes = 25 << 20

// Event is a hint that something happened in a repository. At most one of Pull, Push,
// Comment, Activity and Verdict is set; with none, the repository was only announced.
type Event struct {
	Repo Repo `json:"repo"`
	// Delivery is the same for each repetition of a webhook.
	Delivery string `json:"delivery,omitempty"`

	Pull    *PullChange `json:"pull,omitempty"`
	Push    *Push       `json:"push,omitempty"`
	Comment *Comment    `json:"comment,omitempty"` // only as created
	// Activity is where a review or a hand-over may be new, which the delivery does not name.
	Activity *Conversation `json:"activity,omitempty"`
	Verdict  *Verdict      `json:"verdict,omitempty"`
}

// Verdict says that a check or status other than the bot's own has ended, or
// that a review has changed. It has whichever of its fields the forge gave.
// GitLab tells of whole pipelines instead, and of a review by a PullChange.
type Verdict struct {
	Commit string `json:"commit,omitempty"`
	Pull   int    `json:"pull,omitempty"`
}

// PullChange shows a pull request as it was at some past moment.
type PullChange struct {
	Pull
	FormerHead string `json:"formerHead,omitempty"` // its head before this push
	FormerBase string `json:"formerBase,omitempty"` // its base before this retarget
	Dequeued   bool   `json:"dequeued,omitempty"`   // it left the merge queue
}

// Push says that a branch moved. Head is empty if it was deleted.
type Push struct {
	Branch string `json:"branch"`
	Head   string `json:"head,omitempty"`
}

// Sink stores an event durably. A webhook is answered only after it returns.
type Sink func(context.Context, Event) error

// WebhookRoutes is where the server takes webhooks.
const WebhookRoutes = "/webhooks/"

// WebhookPath is how the address of a forge's webhook ends.
func WebhookPath(kind Kind) string { return WebhookRoutes + string(kind) }

// EventGap is what a webhook does not send. It is zero if it sends all.
type EventGap struct {
	// SwitchOn says which events to switch on, and where, in the words of the forge's pages.
	SwitchOn string `json:"switchOn"`
	// Unsure is set if the bot cannot see the webhook, which may have them all.
	Unsure bool `json:"unsure,omitempty"`
}
