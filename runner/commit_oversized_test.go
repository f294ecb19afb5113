package runner

import (
	"fmt"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/agentharness/agent-harness/internal/git"
)

type fileOfSize struct {
	fs.FileInfo
	size int64
}

func (f fileOfSize) Size() int64 { return f.size }
func (f fileOfSize) Sys() any    { return nil }

func TestOnlyWhatTookTheDiskIsLeftOut(t *testing.T) {
	const kiB, miB = 1 << 10, 1 << 20
	many := func(count int, size int64, name func(int) string) (changes []git.FileChange) {
		for i := range count {
			changes = append(changes, git.FileChange{Path: name(i), Info: fileOfSize{size: size}})
		}
		return changes
	}
	letters := func(i int) string { return string([]rune{'a' + rune(i/26/26), 'a' + rune(i/26%26), 'a' + rune(i%26)}) }
	work := []git.FileChange{
		{Path: "src/new.go", Info: fileOfSize{size: 60 * kiB}}, {Path: "logo.png", Info: fileOfSize{size: miB}},
		{Path: "tmp/README", Tracked: true, Info: fileOfSize{size: kiB}}, {Path: "deleted.go", Tracked: true},
	}
	for want, junk := range map[string][]git.FileChange{
		"core (300 MiB)":           many(1, 300*miB, func(int) string { return "core" }),
		"src/part* (100 MiB)":      many(100, miB, func(i int) string { return fmt.Sprint("src/part", i) }),
		"tmp/* (16 MiB)":           many(4096, 0, func(i int) string { return "tmp/" + letters(i) }),
		"node_modules/** (16 MiB)": many(4096, 100, func(i int) string { return "node_modules/" + letters(i) + "/index.js" }),
	} {
		kept, oversized, names := splitOversized(append(junk, work...), 8*miB)
		assert.Equal(t, work, kept, want)
		assert.Len(t, oversized, len(junk), want)
		assert.Equal(t, []string{want}, names)
	}
	asset := append(many(1, 6*miB, func(int) string { return "video.mp4" }), work...)
	kept, _, _ := splitOversized(asset, 8*miB)
	assert.Equal(t, asset, kept, "what took the disk is outside the work")
}
