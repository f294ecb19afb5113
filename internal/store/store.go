// Package store keeps all that must survive a crash, and has all the SQL.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	json "github.com/go-json-experiment/json/v1" // reads a long run's record faster than the standard library
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver"
)

// Store is safe for concurrent use.
type Store struct {
	// Queue must be set before anything asks for a pass.
	Queue Queue

	db *sql.DB
	// urgent is the inbox's way to the database, so that a delivery does not queue behind passes for a connection.
	urgent  *sql.DB
	dialect dialect
	// server names this server among the others that share the database.
	server string
	// schema is the latest migration that this version knows.
	schema int64
	// release frees what was opened besides db and urgent.
	release func() error
	inbox   inbox
	// jobQueued wakes the runners that wait for a job.
	jobQueued signal
	announced queuedJobs
}

// dialect is all that differs between the two databases once they are open.
type dialect struct {
	goose goose.Dialect
	river riverdriver.Driver[*sql.Tx]
	// types renames the SQL types in the migrations.
	types *strings.Replacer
	// skipLocked ends a SELECT of rows to change, so that servers neither wait for each other nor take the same.
	skipLocked string
	// among is the format of inList.
	among string
	// elements is a table with a value for each element of $2, a JSON array of objects.
	elements string
}

// inList follows a column of a type that must equal one of the elements of $2, a JSON array.
func (d dialect) inList(sqlType string) string { return fmt.Sprintf(d.among, sqlType) }

// RiverDriver is the queue's way to its own tables.
func (s *Store) RiverDriver() riverdriver.Driver[*sql.Tx] { return s.dialect.river }

// Close releases the database.
func (s *Store) Close() error { return errors.Join(s.db.Close(), s.urgent.Close(), s.release()) }

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error {
	_, err := exists(ctx, s.db, `SELECT 1 FROM repos WHERE id = 0`)
	return err
}

// SharedAndUsed reports whether other servers can open the database, and one has taken a webhook or found a repository.
func (s *Store) SharedAndUsed(ctx context.Context) (used bool, err error) {
	if s.dialect.goose == goose.DialectPostgres {
		err = s.db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM repos) OR EXISTS (SELECT 1 FROM webhook_visits)`).Scan(&used)
	}
	return used, err
}

func (s *Store) transact(ctx context.Context, do func(*sql.Tx) error) error {
	return transactOn(ctx, s.db, do)
}

func transactOn(ctx context.Context, db *sql.DB, do func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := do(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// querier is a database or a transaction.
type querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func exec(ctx context.Context, q querier, query string, args ...any) error {
	_, err := q.ExecContext(ctx, query, args...)
	return err
}

// changed runs a statement and reports whether it touched a row.
func changed(ctx context.Context, q querier, query string, args ...any) (bool, error) {
	result, err := q.ExecContext(ctx, query, args...)
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}

// collect reads each row of a query into the fields of a new T.
func collect[T any](ctx context.Context, q querier, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		var item T
		if err := rows.Scan(fields(&item)...); err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	if err := rows.Err(); err != nil {
		return nil, err // callers that find rows need not look at the error
	}
	return all, nil
}

// first takes what collect returns. With no row, it gives the zero value.
func first[T any](rows []T, err error) (T, error) {
	var none T
	return append(rows, none)[0], err
}

// optional takes what collect returns. With no row, it gives nil.
func optional[T any](rows []T, err error) (*T, error) {
	if len(rows) == 0 {
		return nil, err
	}
	return &rows[0], err
}

// exists reports whether a query finds a row.
func exists(ctx context.Context, q querier, query string, args ...any) (bool, error) {
	return first(collect(ctx, q, scalar[bool], `SELECT EXISTS (`+query+`)`, args...))
}

func scalar[T any](value *T) []any { return []any{value} }

// record reads a row whose one column is JSON.
func record[T any](value *T) []any { return []any{decoded(value)} }

func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// moment scans a column of Unix milliseconds, in which 0 means never.
type moment struct{ into *time.Time }

func (m moment) Scan(src any) error {
	ms, ok := src.(int64)
	if !ok {
		return fmt.Errorf("a column of times holds %T", src)
	}
	if ms != 0 {
		*m.into = time.UnixMilli(ms)
	}
	return nil
}

func now() int64 { return time.Now().UnixMilli() }

// storable makes text from outside fit for PostgreSQL, which takes neither NUL nor invalid UTF-8.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// errorText is what a column holds of an error, which is nothing for nil.
func errorText(err error) string {
	if err == nil {
		return ""
	}
	return storable(err.Error())
}

// encode is for our own types, which JSON can always express.
func encode[T any](value T) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// jsonColumn scans a column of JSON into a value.
type jsonColumn[T any] struct{ into *T }

func decoded[T any](into *T) sql.Scanner { return jsonColumn[T]{into} }

func (c jsonColumn[T]) Scan(src any) error {
	text, ok := src.(string)
	if !ok {
		return fmt.Errorf("a column of JSON holds %T", src)
	}
	return json.Unmarshal([]byte(text), c.into)
}
