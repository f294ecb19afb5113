package health

import (
	"slices"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/providers"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/repository/summary"
)

const (
	// forgedWarningTime is how long a delivery with a wrong secret counts. Anyone can send one, so a good one clears it too.
	forgedWarningTime = time.Hour
	// webhookResolution is more than the time of the last good delivery can lag.
	webhookResolution = 15 * time.Second
)

// advice has for each fault what the forge does, and the remedy. KEY and ADDRESS stand for settings.
var advice = map[summary.Answer]struct{ does, remedy string }{
	summary.Denies:      {"refuses the bot's credentials", "Put good ones in KEY, and restart the server."},
	summary.NotFound:    {"answers 404 when asked who the bot is", "Check ADDRESS, KEY and any proxy before the forge. After a change of settings, restart the server."},
	summary.Fails:       {"answers with an error", "Check that the forge is up, and that ADDRESS leads to it. The bot keeps trying, and catches up by itself."},
	summary.Hangs:       {"does not answer within 5 seconds", "Check that the forge is up, and that no firewall or proxy holds up requests to ADDRESS. The bot keeps trying, and catches up by itself."},
	summary.Unreachable: {"cannot be reached", "Check ADDRESS, and this host's network, proxy and certificates. The bot keeps trying, and catches up by itself."},
	summary.RateLimited: {"has no requests left for the bot", "The bot goes on when the rate limit renews. If this recurs, give it an account of its own, or raise HARNESS_SWEEP_INTERVAL."},
}

// link is one server's way to one forge.
type link struct {
	summary.Forge
	host string
}

func (f Facts) links() (links []link) {
	for _, server := range f.Servers {
		for _, account := range server.Forges {
			links = append(links, link{account, server.Host})
		}
	}
	return links
}

func (f Facts) linksTo(kind forge.Kind) []link {
	return slicesx.Filter(f.links(), func(l link) bool { return l.Kind == kind })
}

// Kinds lists the forges that any server has an account on.
func (f Facts) Kinds() (kinds []forge.Kind) {
	for _, l := range f.links() {
		kinds = slicesx.AppendNew(kinds, l.Kind)
	}
	return kinds
}

func isDown(l link) bool { return l.Answer.Down() }

// IsDown reports whether some server can do nothing on a forge.
func (f Facts) IsDown(kind forge.Kind) bool { return slices.ContainsFunc(f.linksTo(kind), isDown) }

func (f Facts) awaitsForge() bool {
	unserved := len(f.served()) == 0
	return slices.ContainsFunc(f.links(), func(l link) bool { return l.Answer == summary.Unasked || unserved && !l.Searched })
}

func (f Facts) forgeWarnings() (warnings []Warning) {
	bare := f.hostsWhere(func(s summary.Server) bool { return len(s.Forges) == 0 })
	if len(bare) == len(f.Servers) {
		return []Warning{{Level: Down, Title: "No forge is connected",
			Remedy: "Open the set-up link that `harness serve` printed, or start the server with a forge's address and token."}}
	} else if bare != nil {
		warnings = append(warnings, Warning{Level: Impaired, Title: "No forge is connected" + f.on(bare), Remedy: "Give every server the same settings for the forges."})
	}
	for _, kind := range f.Kinds() {
		warnings = slices.Concat(warnings, f.outages(kind), f.forgedDeliveries(kind))
	}
	return warnings
}

// outages has one warning for the servers that get the same answer.
func (f Facts) outages(kind forge.Kind) (warnings []Warning) {
	level := levelIf(!slices.ContainsFunc(f.links(), func(l link) bool { return !isDown(l) }), Down)
	down := slicesx.Filter(f.linksTo(kind), isDown)
	for _, alike := range slicesx.Group(down, func(l link) summary.Answer { return l.Answer }) {
		first, hosts := alike[0], slicesx.Map(alike, func(l link) string { return l.host })
		words, settings := advice[first.Answer], strings.NewReplacer("KEY", first.KeySetting, "ADDRESS", first.AddressSetting)
		warnings = append(warnings, Warning{Level: level, Title: providers.Name(kind) + " " + words.does + f.on(hosts),
			Cause: first.Fault, Remedy: settings.Replace(words.remedy), Since: first.Since})
	}
	return warnings
}

func (f Facts) refusesDeliveries(kind forge.Kind) bool {
	return slices.ContainsFunc(f.linksTo(kind), func(l link) bool {
		return f.Now.Sub(l.ForgedAt) < forgedWarningTime && l.ForgedAt.Sub(f.LastWebhooks[kind]) > webhookResolution
	})
}

func (f Facts) forgedDeliveries(kind forge.Kind) []Warning {
	if !f.refusesDeliveries(kind) {
		return nil
	}
	return []Warning{{Level: Impaired, Title: "The last webhook for " + providers.Name(kind) + " did not match the secret",
		Remedy: "If the forge sent it, give its webhook the secret in " + kind.Setting("WEBHOOK_SECRET") + ". Until then the bot is slow, as only polling finds events."}}
}

// ForgeState is a forge as all servers together find it.
type ForgeState struct {
	Kind  forge.Kind
	Level Level
	// Words continue its name.
	Words       string
	Polled      bool
	LastWebhook time.Time
}

// Forges has a state for each of Kinds.
func (f Facts) Forges() (states []ForgeState) {
	for _, kind := range f.Kinds() {
		links := f.linksTo(kind)
		state := ForgeState{Kind: kind, Words: "answers, and knows the bot", Polled: links[0].Polled, LastWebhook: f.LastWebhooks[kind]}
		switch down := slicesx.Filter(links, isDown); {
		case len(down) > 0:
			state.Level, state.Words = levelIf(len(down) == len(links), Down), advice[down[0].Answer].does
		case f.refusesDeliveries(kind):
			state.Level, state.Words = Impaired, "answers, but its last webhook was refused"
		case links[0].Answer == summary.Unasked:
			state.Level, state.Words = Starting, "has yet to answer"
		}
		states = append(states, state)
	}
	return states
}
