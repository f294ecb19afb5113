package scriptedtest

import (
	"crypto/rand"
	"net/http"
	"strings"
)

func (m *Model) anthropic(w http.ResponseWriter, r *http.Request) {
	c := m.receive(r, "")
	if c.answer.Overflow {
		sendJSON(w, http.StatusBadRequest, object{"type": "error", "error": object{
			"type": "invalid_request_error", "message": "prompt is too long: 250000 tokens > 200000 maximum",
		}})
		return
	}
	message := object{
		"id": "msg_" + rand.Text(), "type": "message", "role": "assistant", "model": c.model, "content": []object{},
		"usage": object{"input_tokens": InputTokens, "cache_read_input_tokens": c.answer.CacheReads, "output_tokens": 1},
	}
	if c.fault().failAnthropic(w, message, c.stream) {
		return
	}
	if !c.stream {
		message["content"], message["stop_reason"] = []object{{"type": "text", "text": c.text()}}, "end_turn"
		sendJSON(w, http.StatusOK, message)
		return
	}

	block, delta, reason := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": c.text()}, "end_turn"
	if name, input := c.call(); name != "" {
		block = object{"type": "tool_use", "id": "toolu_" + rand.Text(), "name": name, "input": object{}}
		delta, reason = object{"type": "input_json_delta", "partial_json": encode(input)}, "tool_use"
	}
	sendEvents(w,
		object{"type": "message_start", "message": message},
		object{"type": "content_block_start", "index": 0, "content_block": block},
		object{"type": "content_block_delta", "index": 0, "delta": delta},
		object{"type": "content_block_stop", "index": 0},
		object{"type": "message_delta", "delta": object{"stop_reason": reason}, "usage": object{"output_tokens": OutputTokens}},
		object{"type": "message_stop"},
	)
}

func (m *Model) gemini(w http.ResponseWriter, r *http.Request) {
	model, method, _ := strings.Cut(r.PathValue("call"), ":")
	if method == "countTokens" {
		sendJSON(w, http.StatusOK, object{"totalTokens": InputTokens})
		return
	}
	c := m.receive(r, model)
	if c.answer.Overflow {
		sendJSON(w, http.StatusBadRequest, object{"error": object{
			"code": http.StatusBadRequest, "status": "INVALID_ARGUMENT",
			"message": "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
		}})
		return
	}

	input := InputTokens + c.answer.CacheReads
	usage := object{
		"promptTokenCount": input, "cachedContentTokenCount": c.answer.CacheReads,
		"candidatesTokenCount": OutputTokens, "totalTokenCount": input + OutputTokens,
	}
	if c.fault().failGemini(w, usage) {
		return
	}

	part := object{"text": c.text()}
	if name, input := c.call(); name != "" {
		part = object{"functionCall": object{"name": name, "args": input}}
	}
	if method == "generateContent" {
		// gemini asks this way which model to use, and retries until it gets JSON.
		part = object{"text": `{"complexity_reasoning":"scripted","complexity_score":1,"reasoning":"scripted","model_choice":"flash"}`}
	}
	response := object{
		"candidates":    []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}},
		"usageMetadata": usage,
	}
	if method == "generateContent" {
		sendJSON(w, http.StatusOK, response)
		return
	}
	sendEvents(w, response)
}

func (m *Model) responses(w http.ResponseWriter, r *http.Request) {
	c := m.receive(r, "")
	id := rand.Text()
	created := object{"type": "response.created", "response": object{"id": "resp_" + id}}
	if c.answer.Overflow {
		sendEvents(w, created, object{"type": "response.failed", "response": object{"id": "resp_" + id, "error": object{
			"code": "context_length_exceeded", "message": "Your input exceeds the context window of this model.",
		}}})
		return
	}

	input := InputTokens + c.answer.CacheReads
	usage := object{
		"input_tokens": input, "input_tokens_details": object{"cached_tokens": c.answer.CacheReads},
		"output_tokens": OutputTokens, "total_tokens": input + OutputTokens,
	}
	if c.fault().failOpenAI(w, usage) {
		return
	}

	events := []object{created}
	item := object{"type": "message", "id": "msg_" + id, "role": "assistant", "content": []object{{"type": "output_text", "text": c.text()}}}
	switch name, input := c.call(); name {
	case codexScriptTool:
		tool := "exec_command"
		if c.answer.Lookup != "" {
			tool = "mcp__docs__" + MCPTool
		}
		script := "text(await tools." + tool + "(" + encode(input) + "))"
		item = object{"type": "custom_tool_call", "id": "ctc_" + id, "call_id": "call_" + id, "name": name, "input": script}
	case "":
		events = append(events,
			object{"type": "response.output_item.added", "item": object{"type": "message", "id": item["id"], "role": "assistant", "content": []object{}}},
			object{"type": "response.output_text.delta", "item_id": item["id"], "delta": c.text()},
		)
	default:
		item = object{"type": "function_call", "id": "fc_" + id, "call_id": "call_" + id, "name": name, "arguments": encode(input)}
	}
	sendEvents(w, append(events,
		object{"type": "response.output_item.done", "item": item},
		object{"type": "response.completed", "response": object{"id": "resp_" + id, "usage": usage}},
	)...)
}
