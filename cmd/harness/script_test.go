package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/testenv"
	"github.com/agentharness/agent-harness/runner/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.RunHelper()
	testscript.Main(m, map[string]func(){"harness": main, "foreground": foreground})
}

// foreground is harness with a process group of its own, as a shell starts it. A terminal signals that whole group.
func foreground() {
	if err := syscall.Setpgid(0, 0); err != nil {
		panic(err)
	}
	main()
}

const scriptGitConfig = `[user]
	name = writer
	email = writer@example.com
[init]
	defaultBranch = main
[advice]
	detachedHead = false
[maintenance]
	auto = false
`

// TestScripts runs the stories in testdata/script against real git.
func TestScripts(t *testing.T) {
	testenv.Slow(t, "starts the program hundreds of times")
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP) // or under nohup, the scripts' commands would ignore it too
	}
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", "script"),
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			settings := filepath.Join(env.WorkDir, "gitconfig")
			env.Setenv("GIT_CONFIG_GLOBAL", settings)
			env.Setenv("GIT_CONFIG_NOSYSTEM", "1")
			env.Setenv("ESCAPE", "\x1b")
			env.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(env.WorkDir))
			env.Values[scriptForge{}] = &scriptForge{}
			return os.WriteFile(settings, []byte(scriptGitConfig), 0o600)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exitsCommand, "commit": commitCommand, "subjects": subjectsCommand, "json": jsonCommand, "forge": forgeCommand,
			"follow": followCommand,
		},
	})
}

// exitsCommand is "exits STATUS PROGRAM ARG...".
func exitsCommand(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("want exit status %s, got %v", args[0], err)
	}
}

// commitCommand is "commit SUBJECT [FILE]": it writes the subject into FILE, or into a file of that name.
func commitCommand(ts *testscript.TestScript, _ bool, args []string) {
	file := args[len(args)-1]
	ts.Check(os.WriteFile(ts.MkAbs(file), []byte(args[0]+"\n"), 0o600))
	ts.Check(ts.Exec("git", "add", "--", file))
	ts.Check(ts.Exec("git", "commit", "--quiet", "--message", args[0], "--", file))
}

// followCommand is "follow N": it runs the git commands of the nth advice in the last error output, as far as they get.
func followCommand(ts *testscript.TestScript, _ bool, args []string) {
	n, _ := strconv.Atoi(args[0])
	blocks := regexp.MustCompile(`:\n((?:  git .*\n)+)Where`).FindAllStringSubmatch(ts.ReadFile("stderr"), -1)
	if len(blocks) < n {
		ts.Fatalf("there are %d blocks of commands", len(blocks))
	}
	_ = ts.Exec("sh", "-ec", blocks[n-1][1]) // git stops at a conflict
}

// subjectsCommand is "subjects RANGE SUBJECT...", oldest first.
func subjectsCommand(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec("git", "log", "--reverse", "--format=%s", args[0], "--"))
	if got, want := strings.TrimSpace(ts.ReadFile("stdout")), strings.Join(args[1:], "\n"); got != want {
		ts.Fatalf("%s has %q, want %q", args[0], got, want)
	}
}

// jsonCommand is "json PATH VALUE", about the last output. PATH has keys and indexes between dots.
func jsonCommand(ts *testscript.TestScript, _ bool, args []string) {
	value := json.RawMessage(ts.ReadFile("stdout"))
	for step := range strings.SplitSeq(args[0], ".") {
		if i, err := strconv.Atoi(step); err == nil {
			var list []json.RawMessage
			ts.Check(json.Unmarshal(value, &list))
			value = append(list, make([]json.RawMessage, i+1)...)[i]
		} else {
			var object map[string]json.RawMessage
			ts.Check(json.Unmarshal(value, &object))
			value = object[step]
		}
	}
	compact, err := json.Marshal(value)
	ts.Check(err)
	if got := strings.Trim(string(compact), `"`); got != args[1] {
		ts.Fatalf("%s is %s, want %s", args[0], got, args[1])
	}
}

// scriptForge is the stand-in of one script, once it is started.
type scriptForge struct {
	server           *standin.Forge
	repo             *standin.Repo
	writer, outsider *standin.User
}

// forgeCommand has people act on a stand-in. "forge start KIND" sets $ORIGIN, $API and $TOKEN.
func forgeCommand(ts *testscript.TestScript, _ bool, args []string) {
	f, ok := ts.Value(scriptForge{}).(*scriptForge)
	if !ok {
		ts.Fatalf("the script has no forge")
	}
	number, _ := strconv.Atoi(args[len(args)-1])
	var err error
	switch args[0] {
	case "start":
		f.start(ts, forge.Kind(args[1]))
	case "open": // BRANCH BASE
		_, err = f.repo.Open(f.writer, standin.NewPull{Branch: args[1], Base: args[2], Title: "Work on " + args[1]})
	case "merge": // NUMBER
		err = f.repo.Merge(f.writer, number, standin.Squash)
	case "approve": // NUMBER
		err = f.repo.Review(f.server.AddUser("reviewer", standin.Writer), number, forge.Approved)
	case "comment": // writer|outsider TEXT NUMBER
		_, err = f.repo.Comment(map[string]*standin.User{"writer": f.writer, "outsider": f.outsider}[args[1]], number, args[2])
	case "stop":
		f.server.Close()
	case "ready": // NUMBER
		err = f.repo.SetDraft(f.writer, number, false)
	case "close": // NUMBER
		err = f.repo.Close(f.writer, number)
	case "describe": // TEXT NUMBER
		err = f.repo.SetBody(f.writer, number, args[1])
	case "check": // NAME STATE NUMBER
		f.repo.Report(f.writer, standin.Result{Commit: f.repo.Pull(number).Head, Name: args[1], State: forge.StatusState(args[2])})
	case "protect": // BRANCH
		f.repo.Protect(args[1])
	case "body": // NUMBER
		fmt.Fprintln(ts.Stdout(), f.repo.Pull(number).Body)
	case "pulls":
		for _, pull := range f.repo.Pulls() {
			fmt.Fprintf(ts.Stdout(), "%d %s %s<-%s %s\n", pull.Number, pull.State, pull.Base, pull.Branch, pull.Title)
		}
	case "base": // BRANCH NUMBER
		if base := f.repo.Pull(number).Base; base != args[1] {
			ts.Fatalf("the base is %s", base)
		}
	default:
		ts.Fatalf("unknown action %s", args[0])
	}
	ts.Check(err)
}

func (f *scriptForge) start(ts *testscript.TestScript, kind forge.Kind) {
	var err error
	f.server, err = standin.Start(standin.Options{Kind: kind, Dir: ts.MkAbs(filepath.Join(ts.Getenv("WORK"), "forge-"+string(kind)))})
	ts.Check(err)
	server := f.server
	ts.Defer(func() { server.Close() })
	f.writer, f.outsider = server.AddUser("writer", standin.Writer), server.AddUser("outsider", standin.Outsider)
	f.repo, err = server.CreateRepo("team/shelves")
	ts.Check(err)
	ts.Setenv("ORIGIN", strings.Replace(f.repo.CloneURL(), "://", "://writer:"+f.writer.Token+"@", 1))
	ts.Setenv("API", server.APIURL)
	ts.Setenv("TOKEN", f.writer.Token)
}
