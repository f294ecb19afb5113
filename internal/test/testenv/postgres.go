package testenv

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// Postgres is a PostgreSQL cluster on loopback that lasts as long as a test.
type Postgres struct {
	t         testing.TB
	bin, dir  string
	port      int
	owner     *syscall.Credential
	settings  []string
	server    *exec.Cmd
	databases atomic.Int64
}

// StartPostgres makes a cluster and starts it. It skips fsync, unless one of the settings is "fsync=on".
func StartPostgres(t testing.TB, settings ...string) *Postgres {
	t.Helper()
	Slow(t, "starts PostgreSQL")
	p := &Postgres{t: t, bin: postgresPrograms(t), port: FreePort(t)}
	var err error
	p.dir, err = os.MkdirTemp("", "postgres-") // the test's own folder is closed to other users
	require.NoError(t, err)
	t.Cleanup(func() {
		p.Stop()
		require.NoError(t, os.RemoveAll(p.dir))
	})
	if os.Geteuid() == 0 {
		p.owner = &syscall.Credential{Uid: Nobody, Gid: Nobody}
		require.NoError(t, os.Chown(p.dir, Nobody, Nobody))
	}
	out, err := p.command("initdb", "--no-sync", "--auth=trust", "--username=harness", "--encoding=UTF8", "--locale=C").CombinedOutput()
	require.NoError(t, err, "%s", out)
	for _, setting := range append([]string{"listen_addresses=127.0.0.1", fmt.Sprint("port=", p.port), "unix_socket_directories=",
		"fsync=off", "max_connections=300", "dynamic_shared_memory_type=mmap"}, settings...) {
		p.settings = append(p.settings, "-c", setting)
	}
	p.Start()
	return p
}

// postgresPrograms also looks where Debian keeps them, which is not on PATH.
func postgresPrograms(t testing.TB) string {
	t.Helper()
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); found != nil {
		return filepath.Dir(found[len(found)-1])
	}
	return filepath.Dir(Program(t, "initdb"))
}

// Nobody is the user that a server runs as when the test runs as root, which PostgreSQL and Gitea refuse.
const Nobody = 65534

func (p *Postgres) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), filepath.Join(p.bin, program), args...)
	cmd.Dir, cmd.Env = p.dir, []string{"LC_ALL=C", "PGDATA=" + filepath.Join(p.dir, "data")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: p.owner}
	return cmd
}

// Start starts a cluster that was stopped, at the same address, and waits until it answers.
func (p *Postgres) Start() {
	p.t.Helper()
	log, err := os.OpenFile(filepath.Join(p.dir, "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	require.NoError(p.t, err)
	defer log.Close()
	p.server = p.command("postgres", p.settings...)
	p.server.Stderr = log
	require.NoError(p.t, p.server.Start())
	for deadline := time.Now().Add(time.Minute); p.exec("SELECT 1") != nil; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("PostgreSQL does not answer:\n%s", p.Log())
		}
	}
}

// Stop ends the cluster as a crash would: connections break, and the next start recovers.
func (p *Postgres) Stop() {
	if p.server != nil && p.server.Process != nil {
		_ = p.server.Process.Signal(syscall.SIGQUIT)
		_ = p.server.Wait()
	}
	p.server = nil
}

// Log is what the cluster has logged, which includes each statement that it refused.
func (p *Postgres) Log() string {
	log, _ := os.ReadFile(filepath.Join(p.dir, "log"))
	return string(log)
}

// NewDatabase makes an empty database, and returns its URL. It is safe for concurrent use.
func (p *Postgres) NewDatabase(t testing.TB) string {
	t.Helper()
	name := fmt.Sprint("harness", p.databases.Add(1))
	require.NoError(t, p.exec("CREATE DATABASE "+name))
	return p.url(name)
}

func (p *Postgres) url(database string) string {
	return fmt.Sprintf("postgres://harness@127.0.0.1:%d/%s?sslmode=disable", p.port, database)
}

func (p *Postgres) exec(statement string) error {
	ctx := context.Background()
	connection, err := pgx.Connect(ctx, p.url("postgres"))
	if err != nil {
		return err
	}
	defer connection.Close(ctx)
	_, err = connection.Exec(ctx, statement)
	return err
}
