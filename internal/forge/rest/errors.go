package rest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
)

const maxMessageRunes = 400

// Error is a reply that reports a failure, or that is not the API's at all.
type Error struct {
	Status int
	Header http.Header
	// Message is what the forge said.
	Message string
	// Advice names the likely cause and the remedy.
	Advice string
	// Kind is one of package forge's errors, or nil if trying again may help.
	Kind error

	forge string
}

func (e *Error) Error() string {
	text := fmt.Sprintf("%s answered %d", e.forge, e.Status)
	if e.Message != "" {
		text += " (" + e.Message + ")"
	}
	if e.Advice != "" {
		text += ": " + e.Advice
	}
	return text
}

func (e *Error) Unwrap() error { return e.Kind }

// Says reports whether the forge's message holds a phrase, in any letter case.
func (e *Error) Says(phrase string) bool {
	return strings.Contains(strings.ToLower(e.Message), strings.ToLower(phrase))
}

// Answered reports whether err is a reply with this status whose message holds phrase.
func Answered(err error, status int, phrase string) bool {
	reply, ok := errors.AsType[*Error](err)
	return ok && reply.Status == status && reply.Kind != nil && reply.Says(phrase)
}

func (a *API) check(resp *http.Response, body []byte) error {
	status := resp.StatusCode
	if status/100 == 3 && resp.Header.Get("Location") != "" {
		return nil
	}
	body = bytes.TrimSpace(body)
	failure := &Error{Status: status, Header: resp.Header, forge: a.name}
	// What a proxy says gets no Kind: its 404 does not mean that a pull request is gone.
	switch {
	case bytes.HasPrefix(body, []byte("<")):
		failure.Advice = "the reply is an HTML page, not the API's JSON; check the API's address and any proxy before it"
	case status == http.StatusOK && len(body) == 0:
		failure.Advice = "the reply is empty; check any proxy before the API"
	case status/100 == 2:
		return nil
	case !json.Valid(body):
		failure.Message = excerpt.Line(string(body), maxMessageRunes)
		failure.Advice = "the reply is not the API's JSON; check the API's address and any proxy before it"
	default:
		failure.Message = excerpt.Line(messageIn(body), maxMessageRunes)
		failure.Kind = kindOf(status)
		if status == http.StatusUnauthorized {
			failure.Advice = "the token is revoked, expired or mistyped; give the bot a new one"
		} else {
			a.explain(failure)
		}
	}
	return failure
}

func kindOf(status int) error {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return forge.ErrDenied
	case http.StatusNotFound, http.StatusGone:
		return forge.ErrNotFound
	case http.StatusBadRequest, http.StatusMethodNotAllowed, http.StatusConflict,
		http.StatusPreconditionFailed, http.StatusUnprocessableEntity:
		return forge.ErrRejected
	}
	return nil
}

// messageIn joins the fields in which the forges describe a failure.
func messageIn(body []byte) string {
	var reply struct {
		Message     json.RawMessage   `json:"message"`
		Error       json.RawMessage   `json:"error"`
		Description json.RawMessage   `json:"error_description"`
		Errors      []json.RawMessage `json:"errors"`
	}
	if json.Unmarshal(body, &reply) != nil {
		return string(body)
	}
	var parts []string
	for _, field := range append([]json.RawMessage{reply.Message, reply.Error, reply.Description}, reply.Errors...) {
		var text string
		if len(field) > 0 && json.Unmarshal(field, &text) != nil {
			text = cmp.Or(messageIn(field), string(field))
		}
		if text != "" && !slices.Contains(parts, text) {
			parts = append(parts, text)
		}
	}
	return strings.Join(parts, ": ")
}

// Reclassify gives a forge's refusal a more exact kind, and keeps its words.
func Reclassify(err, kind error, advice string) error {
	if reply, ok := errors.AsType[*Error](err); ok {
		reply.Kind, reply.Advice = kind, advice
	}
	return err
}

// Hidden reports whether the forge keeps what was asked for from the bot, or does not have it.
func Hidden(err error) bool {
	return errors.Is(err, forge.ErrNotFound) || Answered(err, http.StatusForbidden, "")
}
