package testenv

import (
	"fmt"
	"strings"
)

// ChainShape is a git fast-import stream for benchmarks. The branch "start" has
// that many files. On it lie P0, P1 and so on, a chain of three commits each,
// and "main", which has gained 50 commits that touch 500 files.
func ChainShape(files, pulls int) string {
	var stream strings.Builder
	clock := 1_700_000_000
	commit := func(branch, from string) {
		clock++
		fmt.Fprintf(&stream, "commit refs/heads/%s\ncommitter writer <writer@example.com> %d +0000\ndata <<END\nchange %[2]d\nEND\n", branch, clock)
		if from != "" {
			fmt.Fprintf(&stream, "from refs/heads/%s\n", from)
		}
	}
	write := func(file int, ending string) {
		fmt.Fprintf(&stream, "M 644 inline dir%d/sub%d/file%d.txt\ndata <<END\n%s%s\nEND\n", file/1000, file/40%25, file, strings.Repeat(fmt.Sprintf("a line of file %d\n", file), 20), ending)
	}
	commit("start", "")
	for file := range files {
		write(file, "")
	}
	// The trunk edits even files and the chain odd ones, spread over the whole tree.
	spread := func(i, of int) int { return i * (files / 2 / of) * 2 }
	for i, from := 0, "start"; i < 50; i, from = i+1, "" {
		commit("main", from)
		for j := range 10 {
			write(spread(j*50+i, 500), "trunk")
		}
	}
	for pull, from := 0, "start"; pull < pulls; pull, from = pull+1, fmt.Sprint("P", pull) {
		for i := range 3 {
			commit(fmt.Sprint("P", pull), from)
			write(spread(pull*3+i, pulls*3)+1, "chain")
			from = ""
		}
	}
	return stream.String()
}
