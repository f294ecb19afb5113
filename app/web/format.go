package web

import (
	"fmt"
	"html/template"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge/providers"
)

// tone is the colour and the icon of a state. Each has a class in the style sheet, and a symbol in the layout.
type tone string

const (
	good    tone = "good"
	bad     tone = "bad"
	warning tone = "warning"
	busy    tone = "busy"
	waiting tone = "waiting"
	idle    tone = "idle"
	dropped tone = "dropped"
	merged  tone = "merged"
)

var formats = template.FuncMap{
	"ago":       ago,
	"span":      span,
	"count":     func(n int, noun string) string { return english.Plural(n, noun, "") },
	"comma":     humanize.Comma,
	"dollars":   func(cost float64) string { return fmt.Sprintf("$%.2f", max(cost, 0.01)) },
	"plain":     render.Plain,
	"markdown":  markdown,
	"phrase":    phrase,
	"sentence":  sentence,
	"short":     func(id string) string { return id[:min(len(id), 8)] },
	"forge":     providers.Name,
	"version":   staticVersion,
	"withCode":  withCode,
	"levelTone": levelTone,
	"pullTone":  pullTone,
	"taskMark":  taskMark,
	"toolIcon":  toolIcon,
}

var shortUnits = strings.NewReplacer("minutes", "min", "minute", "min")

// ago is a time element.
func ago(t time.Time) template.HTML {
	words := shortUnits.Replace(humanize.Time(t))
	if time.Since(t) < time.Minute {
		words = "just now"
	}
	t = t.UTC()
	return template.HTML(`<time datetime="` + t.Format(time.RFC3339) + `" title="` + t.Format("2 Jan 2006, 15:04:05 UTC") + `">` + words + `</time>`)
}

// span shows a duration in its two largest units.
func span(d time.Duration) string {
	d = max(d, 0)
	switch {
	case d < 10*time.Second:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second)
	}
	return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
}

// sentence gives an error's text a capital and a full stop.
func sentence(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(text[size:], ".") + "."
}

var codeSpan = regexp.MustCompile("`([^`]+)`|\\b([A-Z]+(?:_[A-Z]+)+(?:=\\w+)?)\\b")

// withCode is for anyone's plain text. It marks as code what stands in backticks, and the names of variables.
func withCode(text string) template.HTML {
	return template.HTML(codeSpan.ReplaceAllString(template.HTMLEscapeString(render.Plain(text)), "<code>$1$2</code>"))
}

// converter leaves out raw HTML, and links that would run a script.
var converter = goldmark.New(goldmark.WithExtensions(extension.Table))

// markdown is for what package render wrote, in which others' text is only ever code.
func markdown(text string) (template.HTML, error) {
	var html strings.Builder
	err := converter.Convert([]byte(text), &html)
	return template.HTML(html.String()), err
}

// phrase is the first line of such Markdown, to stand within a line.
func phrase(text string) (template.HTML, error) {
	line, _, _ := strings.Cut(text, "\n")
	html, err := markdown(line)
	return template.HTML(strings.TrimSuffix(strings.TrimPrefix(string(html), "<p>"), "</p>\n")), err
}
