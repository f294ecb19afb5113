package testset

import (
	"bytes"
	"encoding/json"
	"path"
	"regexp"
	"slices"

	"github.com/agentharness/agent-harness/internal/lib/lazy"
)

// A part is what belongs to the set in a file that also has code or dependencies, which must stay.
type part struct {
	role role
	// splice returns into with the part as it is in from. All other bytes stay, since a check may run a formatter.
	splice func(into, from []byte) []byte
}

var (
	pytestTables = lazy.Regexp(`^\[+\s*(tool\.(pytest|coverage|tox|ruff|mypy|pylint|pyright|hatch\.envs\.\w+\.scripts|poe|pdm\.scripts)\b|tool:pytest|coverage:|tox:|flake8|mypy)`)
	tableHeader  = lazy.Regexp(`(?m)^\[+\s*[a-zA-Z_][^\n=]*\]\s*(#.*)?\r?$`)
	mavenPlugin  = lazy.Regexp(`(?s)<plugin>.*?</plugin>|<(skipTests|skipITs|maven\.test\.[\w.]+)>[^<]*</[^>]*>`)
	// gradleTests has a block that closes in the first column, or a line, that sets up the test task.
	gradleTests = lazy.Regexp(`(?ms)^(tasks\.)?(test|withType[<(]Test\b[^{\n]*|named[^{\n]*["']test["'][^{\n]*) ?(\{[^\n]*\}|\{.*?^\}|\.[^\n]*)\r?\n?`)
	// rustTests relies on rustfmt's layout, in which only a module's own brace closes in the first column.
	rustTests = lazy.Regexp(`(?ms)^#\[cfg\(test\)\]\s+(#\[[^\n]*\]\s+)*(pub(\(\w+\))? )?mod \w+( ?\{[^\n]*\}| ?\{.*?^\}|;)\r?\n?`)
)

func partOf(file string) part {
	switch name := path.Base(file); {
	case name == "package.json":
		return part{definition, spliceKeys("scripts", "jest", "mocha", "ava", "tap", "c8", "nyc")}
	case name == "composer.json":
		return part{definition, spliceKeys("scripts")}
	case name == "deno.json":
		return part{definition, spliceKeys("tasks", "test")}
	case name == "pyproject.toml", name == "setup.cfg":
		return part{configuration, spliceRanges(pytestRanges)}
	case name == "pom.xml":
		return part{configuration, spliceRanges(mavenRanges)}
	case name == "build.gradle", name == "build.gradle.kts":
		return part{configuration, spliceRanges(matches(gradleTests()))}
	case path.Ext(name) == ".rs":
		return part{test, spliceRanges(matches(rustTests()))}
	}
	return part{}
}

func matches(pattern *regexp.Regexp) func([]byte) [][]int {
	return func(text []byte) [][]int { return pattern.FindAllIndex(text, -1) }
}

func mavenRanges(text []byte) [][]int {
	return slices.DeleteFunc(mavenPlugin().FindAllIndex(text, -1), func(at []int) bool {
		found := text[at[0]:at[1]]
		return bytes.HasPrefix(found, []byte("<plugin>")) && !bytes.Contains(found, []byte("surefire")) && !bytes.Contains(found, []byte("failsafe"))
	})
}

func pytestRanges(text []byte) (ranges [][]int) {
	headers := append(tableHeader().FindAllIndex(text, -1), []int{len(text)})
	for i, header := range headers[:len(headers)-1] {
		if pytestTables().Match(text[header[0]:header[1]]) {
			table := bytes.TrimRight(text[header[0]:headers[i+1][0]], "\r\n")
			ranges = append(ranges, []int{header[0], header[0] + len(table)})
		}
	}
	return ranges
}

// spliceRanges pairs the ranges off in order. What is left over of from's goes at the end.
func spliceRanges(find func([]byte) [][]int) func(into, from []byte) []byte {
	return func(into, from []byte) []byte {
		spliced, at, wanted := []byte{}, 0, find(from)
		for _, old := range find(into) {
			spliced, at = append(spliced, into[at:old[0]]...), old[1]
			if len(wanted) > 0 {
				spliced, wanted = append(spliced, from[wanted[0][0]:wanted[0][1]]...), wanted[1:]
			} else if at == len(into) {
				spliced = append(bytes.TrimRight(spliced, "\n"), '\n')
			}
		}
		spliced = append(spliced, into[at:]...)
		for _, rest := range wanted {
			spliced = append(append(spliced, '\n'), bytes.TrimSuffix(from[rest[0]:rest[1]], []byte("\n"))...)
			spliced = append(spliced, '\n')
		}
		return spliced
	}
}

// A member is a key of a JSON object with its value, as they are written.
type member struct {
	key  string
	text []byte
}

// object is a JSON document, cut at its members. The first's text begins after the brace.
type object struct {
	start, end []byte
	members    []member
}

func parseObject(text []byte) (o object, ok bool) {
	body := bytes.TrimPrefix(text, []byte("\ufeff"))
	decoder := json.NewDecoder(bytes.NewReader(body))
	if token, err := decoder.Token(); err != nil || token != json.Delim('{') {
		return o, false
	}
	at := decoder.InputOffset()
	o.start = text[:len(text)-len(body)+int(at)]
	for decoder.More() {
		token, err := decoder.Token()
		key, isKey := token.(string)
		if err != nil || !isKey || decoder.Decode(new(json.RawMessage)) != nil {
			return o, false
		}
		written := body[at:decoder.InputOffset()]
		if len(o.members) > 0 {
			_, written, _ = bytes.Cut(written, []byte(","))
		}
		o.members, at = append(o.members, member{key, written}), decoder.InputOffset()
	}
	o.end = body[at:]
	return o, true
}

// spliceKeys leaves a file that is not JSON as it is. Nothing can run with that.
func spliceKeys(keys ...string) func(into, from []byte) []byte {
	return func(into, from []byte) []byte {
		target, ok := parseObject(into)
		if !ok {
			return into
		}
		source, _ := parseObject(from)
		wanted := slices.DeleteFunc(source.members, func(m member) bool { return !slices.Contains(keys, m.key) })
		var texts [][]byte
		for _, m := range target.members {
			if i := slices.IndexFunc(wanted, func(w member) bool { return w.key == m.key }); i >= 0 {
				texts = append(texts, wanted[i].text)
				wanted = slices.Delete(wanted, i, i+1)
			} else if !slices.Contains(keys, m.key) {
				texts = append(texts, m.text)
			}
		}
		for _, m := range wanted {
			texts = append(texts, m.text)
		}
		return slices.Concat(target.start, bytes.Join(texts, []byte(",")), target.end)
	}
}
