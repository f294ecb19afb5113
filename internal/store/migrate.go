package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"log/slog"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/rivermigrate"
)

// The migrations are written for SQLite, in SQL that PostgreSQL takes once dialect.types has renamed two types.
//
//go:embed migrations/*.sql
var migrations embed.FS

// ErrNewerSchema means that this version must leave the database alone.
var ErrNewerSchema = errors.New("run the newer harness")

func (s *Store) migrate(ctx context.Context) error {
	steps, err := s.migrationSteps()
	if err != nil {
		return err
	}
	ours, err := goose.NewProvider(s.dialect.goose, s.db, nil, goose.WithGoMigrations(steps...))
	if err != nil {
		return err
	}
	// This makes the table of versions, if there is none.
	_, s.schema, err = ours.GetVersions(ctx)
	if err != nil {
		return err
	}
	if err := s.CheckSchema(ctx); err != nil {
		return err
	}
	if _, err := ours.Up(ctx); err != nil {
		return err
	}
	rivers, err := rivermigrate.New(s.dialect.river, &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err == nil {
		_, err = rivers.Migrate(ctx, rivermigrate.DirectionUp, nil)
	}
	return err
}

func (s *Store) migrationSteps() ([]*goose.Migration, error) {
	files, err := migrations.ReadDir("migrations")
	var steps []*goose.Migration
	for _, file := range files {
		version, err := goose.NumericComponent(file.Name())
		if err != nil {
			return nil, err
		}
		steps = append(steps, goose.NewGoMigration(version, &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
			text, err := migrations.ReadFile("migrations/" + file.Name())
			if err == nil {
				err = exec(ctx, tx, s.dialect.types.Replace(string(text)))
			}
			return err
		}}, nil))
	}
	return steps, err
}

// CheckSchema fails once a later version has migrated the database.
func (s *Store) CheckSchema(ctx context.Context) error {
	var stored int64
	err := s.db.QueryRowContext(ctx, `SELECT coalesce(max(version_id), 0) FROM `+goose.DefaultTablename).Scan(&stored)
	if stored > s.schema {
		return fmt.Errorf("the database has schema %d, and this harness knows only up to %d; %w", stored, s.schema, ErrNewerSchema)
	}
	return err
}
