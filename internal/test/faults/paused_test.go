//go:build linux

package faults

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// The server is frozen in the middle of a restack, with more to write. Nothing else is
// owed when it wakes, so any write of its own can only come from the pass that it lost.
func TestAServerThatWakesAfterLosingItsLeaseWritesNothing(t *testing.T) {
	prepare(t)
	c := startCluster(t, form{postgres: true, servers: 2})
	m := c.newTeam(t, 0)
	bottom, middle, top := m.chain("chain")
	c.settle()

	frozen := c.freezeAtNextWrite()
	m.merge(bottom, middle)
	eventually(t, func() error { return unless(len(frozen) > 0, "no server has written") })
	sleeper := <-frozen
	m.await(middle, top)
	m.commit(top, "", nil)
	m.merge(middle, top)
	m.await(top)
	c.settle()

	require.True(t, slices.ContainsFunc(c.servers, func(p *process) bool { return p.tap.sawPush.Load() }), "a late push would go unseen")
	late := make(chan string, 100)
	note := func(request string) { late <- request }
	sleeper.tap.onWrite.Store(&note)
	before := c.records()
	logged := len(sleeper.output())
	require.True(t, sleeper.signal(syscall.SIGCONT))
	eventually(t, func() error {
		return unless(len(late) > 0 || bytes.Contains(sleeper.output()[logged:], []byte("A pass failed")), "its pass has not ended")
	})
	c.settle()
	if len(late) > 0 {
		t.Errorf("the server woke and sent %s", <-late)
	}
	require.Equal(t, before, c.records())
	require.NoError(t, m.check())

	sleeper.tap.onWrite.Store(nil)
	for _, server := range c.servers {
		server.drain(server != sleeper)
	}
	m.answer(m.command(top, "/harness help"), "What it does")
}

// freezeAtNextWrite stops the server that next calls the API to write, before that gets its reply.
func (c *cluster) freezeAtNextWrite() <-chan *process {
	frozen := make(chan *process, 1)
	var once sync.Once
	for _, server := range c.servers {
		freeze := func(request string) {
			if strings.HasSuffix(request, "/git-receive-pack") {
				return
			}
			once.Do(func() {
				server.drain(true)
				for server.signal(syscall.SIGSTOP) && !server.stopped() {
					time.Sleep(time.Millisecond)
				}
				frozen <- server
			})
		}
		server.tap.onWrite.Store(&freeze)
	}
	return frozen
}

func (p *process) stopped() bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.pid()))
	return bytes.Contains(status, []byte("State:\tT"))
}

// settle waits until the webhooks are delivered, and all that came of them is done.
func (c *cluster) settle() {
	eventually(c.t, func() error {
		sent := len(c.forge.Hooks.Sent())
		return errors.Join(c.forge.Hooks.Wait(c.t.Context()), c.atRest(), c.forge.Hooks.Wait(c.t.Context()),
			unless(len(c.forge.Hooks.Sent()) == sent, "webhooks keep coming"))
	})
}

// records are the rows that a restack writes.
func (c *cluster) records() (rows string) {
	require.NoError(c.t, c.database.QueryRowContext(c.t.Context(), `SELECT string_agg(line, E'\n' ORDER BY line) FROM (
		SELECT pulls::text AS line FROM pulls UNION ALL SELECT comments::text FROM comments UNION ALL SELECT pins::text FROM pins) AS lines`).Scan(&rows))
	return rows
}
