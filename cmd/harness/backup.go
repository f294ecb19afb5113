package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/agentharness/agent-harness/app/setup"
	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/datadir"
	"github.com/agentharness/agent-harness/internal/store"
)

type backupCommand struct {
	File string `arg:"" type:"path" help:"The new file to write."`

	DataDir         string `env:"HARNESS_DATA_DIR" default:"harness-data" help:"The server's data folder."`
	DatabaseURL     string `env:"HARNESS_DATABASE_URL" placeholder:"sqlite:PATH" help:"The database, if it is not in the data folder."`
	DatabaseURLFile string `env:"HARNESS_DATABASE_URL_FILE" placeholder:"FILE" help:"A file that holds it."`
}

func (backupCommand) Help() string {
	return `The server can go on serving. To restore, put the file in an empty data folder as harness.db.
The copy lacks the data folder's github-app.json and admin-token; keep those separately.

Examples:

  harness backup --data-dir /var/lib/harness /backups/harness-monday.db`
}

func (c *backupCommand) Run(ctx context.Context) error {
	settings, err := config.Server{DatabaseURL: c.DatabaseURL, DatabaseURLFile: c.DatabaseURLFile, SweepInterval: 1}.Resolved()
	if err != nil {
		return err
	}
	database, isSQLite := store.SQLitePath(settings.DatabaseURL, datadir.Dir(c.DataDir).Database())
	if !isSQLite {
		return errors.New("this copies only SQLite; back up PostgreSQL with pg_dump, and keep the data folder's " + setup.AppFile + " if it has one")
	}
	if err := store.Backup(ctx, database, c.File); err != nil {
		return err
	}
	fmt.Printf("Copied %s to %s\n", database, c.File)
	for _, name := range []string{setup.AppFile, setup.AdminTokenFile} {
		if _, err := os.Stat(filepath.Join(c.DataDir, name)); err == nil {
			fmt.Printf("Not in the copy: %s. Keep that secret separately.\n", filepath.Join(c.DataDir, name))
		}
	}
	return nil
}
