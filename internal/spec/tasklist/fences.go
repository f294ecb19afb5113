package tasklist

import (
	"bytes"

	"github.com/agentharness/agent-harness/internal/lib/lazy"
)

// listGoesOn finds a line that shows an open fence to have been forgotten.
var listGoesOn = lazy.Regexp(`^(?:[-*+] \[.\] |#{2,6} )`)

// fence is a line that opens or closes a code block.
type fence struct {
	marks, info []byte
	indent      int
}

func fenceOn(text []byte) (fence, bool) {
	rest := bytes.TrimLeft(text, " \t>-*+0123456789.")
	if !bytes.HasPrefix(rest, []byte("```")) && !bytes.HasPrefix(rest, []byte("~~~")) {
		return fence{}, false
	}
	info := bytes.TrimLeft(rest, string(rest[:1]))
	return fence{rest[:len(rest)-len(info)], bytes.TrimSpace(info), indentOf(text)}, !bytes.ContainsAny(info, "`~")
}

func indentOf(text []byte) int { return len(text) - len(bytes.TrimLeft(text, " \t")) }

// mendFences blanks what makes Markdown end a code block earlier than its writer
// meant, after which the closing fence would open a block that hides the next
// tasks: fences inside a sample, and code left of its list item. It reports whether all fences pair up.
func mendFences(markdown []byte) (paired bool) {
	misleading, paired := pairFences(markdown, func(fence) bool { return true })
	if !paired { // then a fence with a language may be the next block after a forgotten end
		misleading, paired = pairFences(markdown, func(outer fence) bool { return string(outer.info) == "markdown" || string(outer.info) == "md" })
	}
	for _, text := range misleading {
		blank(text)
	}
	return paired
}

// pairFences takes a fence with a language for the start of an inner block, where the outer one may hold such.
func pairFences(markdown []byte, mayHold func(outer fence) bool) (misleading [][]byte, paired bool) {
	var open fence
	var inner [][]byte
	start, end, depth, strayed := 0, 0, 0, false
	for text := range bytes.Lines(markdown) {
		end += len(text)
		f, isFence := fenceOn(text)
		if open.marks != nil && indentOf(text) < open.indent && len(bytes.TrimSpace(text)) > 0 {
			strayed = true
			if listGoesOn().Match(text[indentOf(text):]) {
				open = fence{}
			}
		}
		switch {
		case !isFence:
		case open.marks == nil:
			open, inner, start, depth, strayed = f, nil, end-len(text), 0, false
		case !bytes.HasPrefix(f.marks, open.marks):
		case len(f.info) > 0:
			if mayHold(open) {
				inner, depth = append(inner, text), depth+1
			}
		case depth > 0:
			inner, depth = append(inner, text), depth-1
		default:
			open = fence{}
			if strayed {
				misleading = append(misleading, markdown[start:end])
			}
			misleading = append(misleading, inner...)
		}
	}
	return misleading, open.marks == nil
}

func blank(text []byte) {
	for i, c := range text {
		if c != '\n' {
			text[i] = ' '
		}
	}
}
