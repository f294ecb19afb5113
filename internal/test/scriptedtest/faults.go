package scriptedtest

import (
	"crypto/rand"
	"net/http"
)

// A Fault takes the place of the model's answer, in the provider's own shape.
type Fault string

// These pass.
const (
	RateLimited Fault = "rate_limited" // 429
	ServerError Fault = "server_error" // 500
	BadGateway  Fault = "bad_gateway"  // 502, as a page of HTML
	Unavailable Fault = "unavailable"  // 503
	Overloaded  Fault = "overloaded"   // 529
	// HungUp closes the connection without an answer, and CutShort in the middle of one.
	HungUp   Fault = "hung_up"
	CutShort Fault = "cut_short"
	// FailedMidway begins an answer, and then reports overload within it.
	FailedMidway Fault = "failed_midway"
)

// These last until a person acts.
const (
	WrongKey   Fault = "wrong_key"
	NoCredit   Fault = "no_credit"
	BadRequest Fault = "bad_request"
)

// These have the status 200.
const (
	// Blocked is the provider's safety filter.
	Blocked Fault = "blocked"
	// Malformed is a tool call that the provider could not parse. Only Gemini has it.
	Malformed Fault = "malformed"
	// Empty is an answer that ends in order, with nothing in it.
	Empty Fault = "empty"
)

// A providerError is an HTTP status, with the provider's name and words for it.
type providerError struct {
	status        int
	kind, message string
}

var anthropicErrors = map[Fault]providerError{
	RateLimited: {429, "rate_limit_error", "This request would exceed the rate limit for your organization of 30,000 input tokens per minute."},
	ServerError: {500, "api_error", "Internal server error"},
	Unavailable: {503, "api_error", "Service unavailable"},
	Overloaded:  {529, "overloaded_error", "Overloaded"},
	WrongKey:    {401, "authentication_error", "invalid x-api-key"},
	NoCredit:    {400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."},
	BadRequest:  {400, "invalid_request_error", "max_tokens: 500 is not allowed here"},
}

// Gemini words a minute's limit and a day's alike. Only the details differ.
const geminiQuota = "You exceeded your current quota, please check your plan and billing details."

var geminiErrors = map[Fault]providerError{
	RateLimited: {429, "RESOURCE_EXHAUSTED", geminiQuota},
	ServerError: {500, "INTERNAL", "An internal error has occurred."},
	Unavailable: {503, "UNAVAILABLE", "The model is overloaded. Please try again later."},
	Overloaded:  {529, "UNAVAILABLE", "Overloaded"},
	WrongKey:    {400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key."},
	NoCredit:    {429, "RESOURCE_EXHAUSTED", geminiQuota},
	BadRequest:  {400, "INVALID_ARGUMENT", "max_tokens: 500 is not allowed here"},
}

var geminiQuotas = map[Fault]string{
	RateLimited: "GenerateRequestsPerMinutePerProjectPerModel",
	NoCredit:    "GenerateRequestsPerDayPerProjectPerModel",
}

var openAIErrors = map[Fault]providerError{
	RateLimited: {429, "rate_limit_exceeded", "Rate limit reached on tokens per min (TPM). Please try again in 1s."},
	ServerError: {500, "server_error", "The server had an error while processing your request."},
	Unavailable: {503, "server_is_overloaded", "The engine is currently overloaded, please try again later."},
	Overloaded:  {529, "overloaded", "Overloaded"},
	WrongKey:    {401, "invalid_api_key", "Incorrect API key provided."},
	NoCredit:    {429, "insufficient_quota", "You exceeded your current quota, please check your plan and billing details."},
	BadRequest:  {400, "invalid_request_error", "max_tokens: 500 is not allowed here"},
}

// Each of the fail methods reports whether it has answered.

func (f Fault) failAnthropic(w http.ResponseWriter, message object, stream bool) bool {
	body := func(e providerError) object {
		return object{"type": "error", "error": object{"type": e.kind, "message": e.message}}
	}
	start := object{"type": "message_start", "message": message}
	if f == FailedMidway && !stream {
		f = Overloaded
	}
	if e, isError := anthropicErrors[f]; isError {
		sendError(w, e.status, body(e))
		return true
	}
	switch f {
	case FailedMidway:
		sendEvents(w, start, body(anthropicErrors[Overloaded]))
	case Blocked, Empty:
		reason := map[Fault]string{Blocked: "refusal", Empty: "end_turn"}[f]
		sendEvents(w, start,
			object{"type": "message_delta", "delta": object{"stop_reason": reason}, "usage": object{"output_tokens": 1}},
			object{"type": "message_stop"})
	default:
		return f.failTransport(w, start)
	}
	return true
}

func (f Fault) failGemini(w http.ResponseWriter, usage object) bool {
	body := func(e providerError) object {
		details := []object{}
		if quota, spent := geminiQuotas[f]; spent {
			details = append(details,
				object{"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": []object{{"quotaId": quota}}},
				object{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "1s"})
		}
		return object{"error": object{"code": e.status, "status": e.kind, "message": e.message, "details": details}}
	}
	start := object{"candidates": []object{{"content": object{"role": "model", "parts": []object{{"text": "Next I"}}}}}}
	if e, isError := geminiErrors[f]; isError {
		sendError(w, e.status, body(e))
		return true
	}
	switch f {
	case FailedMidway:
		sendEvents(w, start, body(geminiErrors[Unavailable]))
	case Blocked, Malformed, Empty:
		reason := map[Fault]string{Blocked: "SAFETY", Malformed: "MALFORMED_FUNCTION_CALL", Empty: "STOP"}[f]
		sendEvents(w, object{"candidates": []object{{"content": object{"role": "model"}, "finishReason": reason}}, "usageMetadata": usage})
	default:
		return f.failTransport(w, start)
	}
	return true
}

func (f Fault) failOpenAI(w http.ResponseWriter, usage object) bool {
	id := "resp_" + rand.Text()
	start := object{"type": "response.created", "response": object{"id": id}}
	if e, isError := openAIErrors[f]; isError {
		sendError(w, e.status, object{"error": object{"type": e.kind, "code": e.kind, "message": e.message}})
		return true
	}
	switch f {
	case FailedMidway:
		e := openAIErrors[Unavailable]
		sendEvents(w, start, object{"type": "response.failed", "response": object{"id": id, "error": object{"code": e.kind, "message": e.message}}})
	case Blocked:
		sendEvents(w, start, object{"type": "response.incomplete", "response": object{"id": id, "incomplete_details": object{"reason": "content_filter"}}})
	case Empty:
		sendEvents(w, start, object{"type": "response.completed", "response": object{"id": id, "usage": usage}})
	default:
		return f.failTransport(w, start)
	}
	return true
}

// failTransport has the faults that arise between the agent and the provider.
func (f Fault) failTransport(w http.ResponseWriter, start object) bool {
	switch f {
	case BadGateway:
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(http.StatusBadGateway)
		_, _ = w.Write([]byte("<html>\n<body><h1>502 Bad Gateway</h1></body>\n</html>\n"))
		return true
	case CutShort:
		sendEvents(w, start)
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	case HungUp:
		panic(http.ErrAbortHandler)
	default:
		return false
	}
}

func sendError(w http.ResponseWriter, status int, body object) {
	if status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	sendJSON(w, status, body)
}
