package agent

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/coder/acp-go-sdk"
	"github.com/agentharness/agent-harness/internal/lib/lazy"
)

// maxReason bounds an agent's words in an error.
const maxReason = 2 << 10

// ACP has no codes for a model's failures, so these match how the providers and agents word them.
var (
	overflow = anyOf(`prompt is too long`, `input token count.* exceeds`, `context_?length_?exceeded`, `context_?window_?exceeded`,
		`context_?overflow`, `maximum context length`, `(exceeds?|exceeded|ran out of room in) .{0,20}context (window|limit)`)

	filtered = anyOf(`content_?filter`, `ContentPolicyViolation`, `\b(SAFETY|RECITATION|OTHER)_BLOCKED`)

	// permanentFailure outranks transientFailure: a spent quota has the status of a rate limit, and a bad certificate that of a bad gateway.
	permanentFailure = anyOf(status(`40[0-7]|41\d|42[0-8]`), `invalid_(request|argument)`, `BadRequest`, `request too large`,
		`authentication.?(error|failed|required)`, `invalid.{0,3}api.key`, `\bx509\b`, `self.signed`, `certificate (verif|has expired)`,
		`insufficient.(quota|credit|balance|funds)`, `billing_error`, `credit balance`, `credits are depleted`, `usage credits`, `out of (extra )?usage`,
		`usageLimitExceeded`, `usage limit reached`, `you.ve (hit|reached) your`, `spend(ing)? cap`,
		`daily quota`, `PerDay`, `limit: 0([^.\d]|$)`, `reset after \d+h`)

	// OpenAI says this of spent credit. Gemini says it of a minute's limit too, and then tells when to come back.
	overQuota = anyOf(`exceeded your current quota`)
	retryHint = anyOf(`retry (in|after) \d`, `retryDelay`, `PerMinute`)

	transientFailure = anyOf(status(`408|429|499|50[0234]|52\d`), `rate.?limit`, `too many requests`, `resource.{0,10}exhausted`, `quota will reset`,
		`overloaded`, `at capacity`, `no capacity`, `exhausted your capacity`, `high demand`,
		`server.?error`, `bad.?gateway`, `service.?unavailable`, `gateway.?time-?out`,
		`stream disconnected`, `error sending request`, `fetch.failed`, `^terminated$`, `incomplete.json`, `socket hang up`,
		`connection.?(error|refused|reset|failed|closed)`, `\bE(CONNREFUSED|CONNRESET|TIMEDOUT|AI_AGAIN|PIPE)\b`, `UND_ERR_`,
		`(request|connection) timed out`, `litellm\.Timeout`)
)

func anyOf(patterns ...string) func() *regexp.Regexp {
	return lazy.Regexp(`(?i)` + strings.Join(patterns, "|"))
}

// status matches an HTTP status, and not the same number in other talk.
func status(codes string) string { return `(^|(status|error|code|http)\W{1,4})(` + codes + `)\b` }

// isPermanent reports whether words tell of a failure that only a person can end.
func isPermanent(words string) bool {
	return permanentFailure().MatchString(words) || overQuota().MatchString(words) && !retryHint().MatchString(words)
}

// isTransient reports whether words tell of a failure that is worth waiting out.
func isTransient(words string) bool {
	return transientFailure().MatchString(words) && !isPermanent(words) && !overflow().MatchString(words) && !filtered().MatchString(words)
}

// An outageError is a failed turn that a later one may get past.
type outageError struct{ words string }

func (e *outageError) Error() string { return e.words }

// turnFailure is the error of a turn that failed with these words.
func turnFailure(words string) error {
	switch {
	case isTransient(words):
		return &outageError{words}
	case filtered().MatchString(words):
		return fmt.Errorf("%w: %s", ErrRefused, words)
	default:
		return failure("the agent failed", words)
	}
}

func failure(what, words string) error {
	if overflow().MatchString(words) {
		return fmt.Errorf("%w: %s", ErrContextOverflow, words)
	}
	return fmt.Errorf("%s: %s", what, words)
}

// rewordError rewords an error that the agent sent, and leaves others as they are.
func rewordError(what string, err error) error {
	if sent, ok := errors.AsType[*acp.RequestError](err); ok {
		return failure(what, messageOf(sent))
	}
	return err
}

func messageOf(sent *acp.RequestError) string {
	words := sent.Message
	if len(sent.Data) > 0 && string(sent.Data) != "null" {
		words += " " + string(sent.Data)
	}
	// gemini's code is the model's HTTP status, except that it gives 500 to any fault of its own.
	if sent.Code >= 400 && sent.Code < 600 && sent.Code != 500 {
		words = "status " + strconv.Itoa(sent.Code) + ": " + words
	}
	return firstBytes(words, maxReason)
}
