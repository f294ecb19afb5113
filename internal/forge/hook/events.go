package hook

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/internal/forge"
)

// EventName is an event by its names in a forge's API and on its pages.
type EventName struct{ Name, Label string }

// Subscriptions has the events that webhooks send to each address.
type Subscriptions map[string][]string

// Add notes one webhook. Several may have the same address.
func (s Subscriptions) Add(address string, events ...string) {
	s[address] = append(s[address], events...)
}

// Gap names the wanted events that no webhook of the bot sends. advice has a %s for them.
// listErr is that of listing the webhooks, which takes more rights than the bot needs.
func (s Subscriptions) Gap(kind forge.Kind, wanted []EventName, advice string, listErr error) (forge.EventGap, error) {
	if listErr != nil && !errors.Is(listErr, forge.ErrDenied) && !errors.Is(listErr, forge.ErrNotFound) {
		return forge.EventGap{}, listErr
	}
	var sent []string
	seen := false
	for address, events := range s {
		if strings.HasSuffix(address, forge.WebhookPath(kind)) {
			sent, seen = append(sent, events...), true
		}
	}
	gap := Gap(wanted, sent, advice)
	gap.Unsure = !seen // it may be a group's or an organisation's
	return gap, nil
}

// Gap names the wanted events that are not sent. advice has a %s for them.
func Gap(wanted []EventName, sent []string, advice string) forge.EventGap {
	var missing []string
	for _, event := range wanted {
		if !slices.Contains(sent, event.Name) && !slices.Contains(sent, "*") {
			missing = append(missing, strconv.Quote(event.Label))
		}
	}
	if missing == nil {
		return forge.EventGap{}
	}
	return forge.EventGap{SwitchOn: fmt.Sprintf(advice, english.WordSeries(missing, "and"))}
}
