package agent_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/runner/agent"
)

// describe gives the mode and the content or target of all that dir holds.
func describe(t require.TestingT, dir string) map[string]string {
	all := map[string]string{}
	require.NoError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == dir {
			return err
		}
		content, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			data, err := os.ReadFile(path)
			require.NoError(t, err)
			content = string(data)
		}
		all[strings.TrimPrefix(path, dir)] = info.Mode().String() + " " + content
		return nil
	}))
	return all
}

func TestReplayRepeatsEventsOutcomeAndFiles(t *testing.T) {
	project := map[string]string{"kept": "k", "edited": "old", "script": "s", "gone/deep/file": "g", "was-file": "f", "was-folder/file": "f", ".git/config": "c"}
	first, second := withOutbox(t), withOutbox(t)
	writeFiles(t, first.Dir, project)
	writeFiles(t, second.Dir, project)
	var recorded, replayed events
	first.OnEvent, second.OnEvent = recorded.add, replayed.add
	oddName := "a b%20:?#\n"
	if runtime.GOOS == "linux" {
		oddName += "\xff"
	}
	program := doing(t,
		scripted.Think("Hm."), scripted.Use(10, 0.5), scripted.Write("edited", "new"), scripted.Delete("gone"),
		scripted.Run(`set -e; chmod 755 script; ln -s ../../outside link; : > empty; mkdir -m 700 private
			rm -r was-file was-folder; mkdir was-file; echo x > was-file/file; ln -s kept was-folder
			head -c 100000 /dev/urandom > binary`),
		scripted.Note("my notes"), scripted.NeedsPerson("why"), scripted.Say("Done."))
	withOddFile := agent.Func(func(ctx context.Context, req agent.Request) (agent.Result, error) {
		writeFiles(t, req.Dir, map[string]string{oddName: "odd", ".git/hook": "planted"})
		return program.Run(ctx, req)
	})
	var recording bytes.Buffer

	want, err := agent.Code(t.Context(), agent.Record(withOddFile, &recording), first)
	require.NoError(t, err)
	assert.NotContains(t, recording.String(), `"path":"kept"`)
	got, err := agent.Code(t.Context(), agent.Replay(&recording), second)
	require.NoError(t, err)

	assert.Equal(t, agent.NeedsPerson, got.Outcome)
	assert.Equal(t, want, got)
	assert.Equal(t, recorded, replayed)
	require.FileExists(t, filepath.Join(second.Dir, "binary"))
	require.NoError(t, os.Remove(filepath.Join(first.Dir, ".git", "hook")))
	assert.Equal(t, describe(t, first.Dir), describe(t, second.Dir))
}

func TestReplayPlaysRunsInOrderWithTheirErrors(t *testing.T) {
	var recording bytes.Buffer
	_, failure := agent.Record(doing(t, scripted.Write("half", "h"), scripted.Overflow()), &recording).Run(t.Context(), agent.Request{Dir: t.TempDir()})
	_, err := agent.Record(doing(t, scripted.Say("second")), &recording).Run(t.Context(), agent.Request{Dir: t.TempDir()})
	require.NoError(t, err)
	savedOnWindows := "\uFEFF" + strings.ReplaceAll(recording.String(), "\n", "\r\n") + "\r\n"
	replay, req := agent.Replay(strings.NewReader(savedOnWindows)), agent.Request{Dir: t.TempDir()}

	_, err = replay.Run(t.Context(), req)
	requireOnly(t, err, agent.ErrContextOverflow, failure.Error())
	assert.Equal(t, "h", readFile(t, req.Dir, "half"))

	result, err := replay.Run(t.Context(), req)
	require.NoError(t, err)
	assert.Equal(t, "second", result.Text)

	_, err = replay.Run(t.Context(), req)
	require.ErrorIs(t, err, io.EOF)
}

func TestVersionOneStaysReadable(t *testing.T) {
	const recording = `{"run":{"version":1,"prompt":"Greet."}}
{"start":{"agent":"claude","model":"small"}}
{"toolCall":{"id":"1","title":"Write a b","kind":"edit"}}
{"toolResult":{"id":"1"}}
{"change":{"path":"d/a%20b","kind":"file","mode":493}}
{"data":"aGk="}
{"end":{"result":{"text":"Done.","usage":{"tokens":7}}}}
`
	dir := t.TempDir()
	var seen events

	result, err := agent.Replay(strings.NewReader(recording)).Run(t.Context(), agent.Request{Dir: dir, OnEvent: seen.add})

	require.NoError(t, err)
	assert.Equal(t, agent.Result{Text: "Done.", Usage: agent.Usage{Tokens: 7}}, result)
	assert.Equal(t, events{
		agent.Start{Agent: "claude", Model: "small"}, agent.ToolCall{ID: "1", Title: "Write a b", Kind: "edit"}, agent.ToolResult{ID: "1"},
		result, agent.End{},
	}, seen)
	assert.Equal(t, "-rwxr-xr-x hi", describe(t, dir)["/d/a b"])
}

func TestBadRecordingChangesNothing(t *testing.T) {
	const (
		start = `{"run":{"version":1}}` + "\n"
		end   = `{"end":{}}` + "\n"
	)
	change := func(kind, path string) string {
		return fmt.Sprintf(`{"change":{"path":%q,"kind":%q,"mode":511}}`+"\n", path, kind)
	}
	harmless := start + change("deleted", "kept")
	for recording, words := range map[string]string{
		`{"run":{"version":2}}` + "\n" + end: "version 2",
		"hello":                              "line 1",
		end:                                  "does not begin",
		harmless:                             "cut short",
		harmless + start + end:               "cut short",
		harmless + `{"end":`:                 "line 3",
		harmless + `{"data":"aGk="}` + "\n" + end:                                     "no file",
		harmless + `{"change":{"outbox":true,"path":"a","kind":"file"}}` + "\n" + end: "outbox",
		harmless + change("device", "a") + end:                                        "no kind",
		harmless + change("file", "../outside/file") + end:                            "not allowed",
		harmless + change("file", "%2e%2e/outside/file") + end:                        "not allowed",
		harmless + change("file", "ROOT/outside/file") + end:                          "not allowed",
		harmless + change("file", "a/../.git/config") + end:                           "not allowed",
		harmless + change("file", "sub/.GIT/config") + end:                            "not allowed",
		harmless + change("deleted", ".") + end:                                       "not allowed",
		harmless + change("deleted", "") + end:                                        "not allowed",
		start + change("file", "out/file") + end:                                      "behind the link",
		start + change("deleted", "out/file") + end:                                   "behind the link",
		start + change("folder", "out") + end:                                         "behind the link",
		start + change("file", "in/config") + end:                                     "behind the link",
	} {
		root := t.TempDir()
		writeFiles(t, root, map[string]string{"work/kept": "k", "work/.git/config": "c", "outside/file": "f"})
		require.NoError(t, os.Symlink("../outside", filepath.Join(root, "work", "out")))
		require.NoError(t, os.Symlink(".git", filepath.Join(root, "work", "in")))
		before := describe(t, root)

		_, err := agent.Replay(strings.NewReader(strings.ReplaceAll(recording, "ROOT", root))).Run(t.Context(), agent.Request{Dir: filepath.Join(root, "work")})

		require.ErrorContains(t, err, words, recording)
		require.NotErrorIs(t, err, io.EOF)
		assert.Equal(t, before, describe(t, root), recording)
	}
}

func TestRecordingThatCannotBeWrittenFailsTheRun(t *testing.T) {
	reader, writer := io.Pipe()
	full := errors.New("the disk is full")
	reader.CloseWithError(full)

	_, err := agent.Record(doing(t), writer).Run(t.Context(), agent.Request{Dir: t.TempDir()})

	require.ErrorIs(t, err, full)
}

func TestAnEditThatKeepsSizeAndDateIsRecorded(t *testing.T) {
	dir, replayed, date := t.TempDir(), t.TempDir(), time.Unix(1e9, 0)
	write := func(name, text string) error {
		return errors.Join(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600), os.Chtimes(filepath.Join(dir, name), date, date))
	}
	require.NoError(t, errors.Join(write("untouched", "as it was"), write("edited", "old")))
	var recording bytes.Buffer
	editor := agent.Func(func(context.Context, agent.Request) (agent.Result, error) {
		return agent.Result{}, write("edited", "new")
	})

	_, err := agent.Record(editor, &recording).Run(t.Context(), agent.Request{Dir: dir})
	require.NoError(t, err)
	_, err = agent.Replay(&recording).Run(t.Context(), agent.Request{Dir: replayed})
	require.NoError(t, err)

	assert.Equal(t, map[string]string{"/edited": "-rw------- new"}, describe(t, replayed))
}

// plant fills dir with a random tree from few names, so that two trees often clash.
func plant(t *rapid.T, dir string, depth int) {
	for _, name := range []string{"a", "a.b", "b"} {
		path := filepath.Join(dir, name)
		switch kind := rapid.IntRange(0, 2+depth).Draw(t, "kind"); {
		case kind == 1:
			mode := rapid.SampledFrom([]fs.FileMode{0o644, 0o755, 0o400}).Draw(t, "mode")
			require.NoError(t, os.WriteFile(path, rapid.SliceOfN(rapid.Byte(), 0, 1).Draw(t, "content"), mode))
		case kind == 2:
			require.NoError(t, os.Symlink(rapid.SampledFrom([]string{"a", "b", ".."}).Draw(t, "target"), path))
		case kind > 2:
			require.NoError(t, os.Mkdir(path, rapid.SampledFrom([]fs.FileMode{0o755, 0o700}).Draw(t, "mode")))
			plant(t, path, depth-1)
		}
	}
}

func TestReplayTurnsAnyTreeIntoAnyOther(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(rt *rapid.T) {
		dir, err := os.MkdirTemp(root, "")
		require.NoError(rt, err)
		replica, err := os.MkdirTemp(root, "")
		require.NoError(rt, err)
		var recording bytes.Buffer
		recorder, replay := agent.Record(agent.Func(func(context.Context, agent.Request) (agent.Result, error) {
			for _, name := range []string{"a", "a.b", "b"} {
				require.NoError(rt, os.RemoveAll(filepath.Join(dir, name)))
			}
			plant(rt, dir, 2)
			return agent.Result{}, nil
		}), &recording), agent.Replay(&recording)

		for range 2 {
			_, err := recorder.Run(t.Context(), agent.Request{Dir: dir})
			require.NoError(rt, err)
			_, err = replay.Run(t.Context(), agent.Request{Dir: replica})
			require.NoError(rt, err)
			require.Equal(rt, describe(rt, dir), describe(rt, replica))
		}
	})
}
