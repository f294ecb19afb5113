package runner

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhichFailuresAreTheSame(t *testing.T) {
	for _, c := range []struct {
		first, second string
		same          bool
	}{
		{"--- FAIL: TestA (0.03s)\nok  \tb\t1m2.5s", "--- FAIL: TestA (0.10s)\nok  \tb\t(cached)", true},
		{"✕ adds (12 ms)\nTime: 1.2 s", "✕ adds\nTime: 0.98 s", true},
		{"# duration_ms 41.2", "# duration_ms 7.91", true},
		{"==== 1 failed in 0.12s ====", "==== 1 failed in 10.31s ====", true},
		{"=========== 1 failed in 9.12s ============", "=========== 1 failed in 10.31s ===========", true},
		{"2026/01/02 10:11:12 no", "2026/01/02 10:11:59 no", true},
		{"2026-01-02T10:11:12.345Z no", "2026-01-02T10:12:00.001Z no", true},
		{"log in /home/.npm/_logs/2026-01-02T10_11_12_345Z-debug-0.log", "log in /home/.npm/_logs/2026-01-02T10_11_40_002Z-debug-0.log", true},
		{"open /tmp/TestA123/001/x: no", "open /tmp/TestA987/001/x: no", true},
		{"open /data/jobs/1/tmp/tmp.Ab3: no", "open /data/jobs/1/tmp/tmp.x9Z: no", true},
		{"goroutine 7 at 0xc000123456, 127.0.0.1:40001", "goroutine 19 at 0xc000999999, 127.0.0.1:51234", true},
		{"FAIL a\nFAIL b", "FAIL b\nFAIL a", true},

		{"5 failed", "3 failed", false},
		{"3 missing", "2 missing", false},
		{"src/tmp/a.go: undefined", "src/tmp/b.go: undefined", false},
		{"got 41, want 42", "got 40, want 42", false},
		{"FAIL TestA (0.1s)", "FAIL TestB (0.1s)", false},
		{"/tmp/data/work/a.go: undefined", "/tmp/data/work/b.go: undefined", false},
	} {
		assert.Equal(t, c.same, fingerprint(c.first, "/tmp/data/work") == fingerprint(c.second, "/tmp/data/work"), "%q and %q", c.first, c.second)
	}
}
