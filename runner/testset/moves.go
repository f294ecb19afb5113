package testset

import (
	"path"
	"slices"
	"strings"
)

// movedWithTheirCode finds the tests that went unchanged to another folder, along with
// code, under both their names. Put back in the old one, they would find nothing to test.
func (c *comparison) movedWithTheirCode() map[string]bool {
	added := map[string][]string{}
	for _, file := range c.changed {
		if _, existed := c.Old[file]; !existed {
			added[path.Base(file)] = append(added[path.Base(file)], file)
		}
	}
	type pair struct{ from, to string }
	var tests []pair
	codeMoves := map[pair]bool{}
	for _, from := range c.changed {
		if _, exists := c.New[from]; exists {
			continue
		}
		for _, to := range added[path.Base(from)] {
			switch {
			case !c.isTest(from) && !c.isTest(to):
				was, is := differingStarts(from, to)
				codeMoves[pair{was, is}] = true
			case c.isTest(to) && c.Old[from] == c.New[to]:
				tests = append(tests, pair{from, to})
			}
		}
	}
	moved := map[string]bool{}
	for _, test := range tests {
		if was, is := differingStarts(test.from, test.to); codeMoves[pair{was, is}] {
			moved[test.from], moved[test.to] = true, true
		}
	}
	return moved
}

// differingStarts returns two paths without the end that they share.
func differingStarts(a, b string) (string, string) {
	as, bs := strings.Split(a, "/"), strings.Split(b, "/")
	for len(as) > 0 && len(bs) > 0 && as[len(as)-1] == bs[len(bs)-1] {
		as, bs = as[:len(as)-1], bs[:len(bs)-1]
	}
	return path.Join(as...), path.Join(bs...)
}

// addDeletedModule takes a deleted file of code that held tests. They cannot be
// put back without it, so each of their lines must have gone to another file.
func (c *comparison) addDeletedModule(file string, old []byte) error {
	elsewhere := map[string]bool{}
	for _, other := range c.changed {
		if path.Ext(other) != path.Ext(file) || !c.New[other].IsFile() {
			continue
		}
		content, err := c.Read(c.New[other].ID)
		if err != nil {
			return err
		}
		for line := range strings.Lines(string(content)) {
			elsewhere[strings.TrimSpace(line)] = true
		}
	}
	tests := slices.Collect(strings.Lines(string(partOf(file).splice(nil, old))))
	if slices.ContainsFunc(tests, func(line string) bool {
		line = strings.TrimSpace(line)
		return line != "" && !elsewhere[line] && !strings.HasPrefix(line, "use ")
	}) {
		c.change.Altered, c.change.Dropped = append(c.change.Altered, file), true
	}
	return nil
}
