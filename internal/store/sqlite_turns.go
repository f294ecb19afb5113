package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"

	"golang.org/x/sync/semaphore"
)

// lender has all users of a SQLite database take turns at one connection, since it has one writer.
// The pool of database/sql would pick a waiter at random, so a delivery could wait for any number of other commits.
type lender struct {
	sqliteConnector
	// All but the urgent hold line while they wait for turn, so an urgent one waits only for the use that is under way.
	line, turn *semaphore.Weighted
	conn       *preparingConn
	closed     bool
}

// openInTurns returns two ways to one database. The statements of the second go before all others that wait.
func openInTurns(address string) (db, urgent *sql.DB) {
	l := &lender{sqliteConnector: sqliteConnector(address), line: semaphore.NewWeighted(1), turn: semaphore.NewWeighted(1)}
	open := func(urgent bool) *sql.DB {
		db := sql.OpenDB(borrower{l, urgent})
		db.SetMaxIdleConns(0) // so that each use ends with Close
		return db
	}
	return open(false), open(true)
}

type borrower struct {
	*lender
	urgent bool
}

func (l borrower) Connect(ctx context.Context) (driver.Conn, error) {
	leaveLine := func() {}
	if !l.urgent {
		if err := l.line.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		leaveLine = func() { l.line.Release(1) }
	}
	if err := l.turn.Acquire(ctx, 1); err != nil {
		leaveLine()
		return nil, err
	}
	giveBack := func() { l.turn.Release(1); leaveLine() }
	if err := l.ensureOpen(); err != nil {
		giveBack()
		return nil, err
	}
	return loan{l.conn, giveBack}, nil
}

func (l *lender) ensureOpen() (err error) {
	if l.closed {
		return errors.New("the database is closed")
	}
	if l.conn != nil && !l.conn.IsValid() {
		_ = l.conn.Close()
		l.conn = nil
	}
	if l.conn == nil {
		l.conn, err = l.open()
	}
	return err
}

// Close waits for the use that is under way.
func (l *lender) Close() error {
	if err := l.turn.Acquire(context.Background(), 1); err != nil {
		return err
	}
	defer l.turn.Release(1)
	conn := l.conn
	l.conn, l.closed = nil, true
	if conn == nil {
		return nil
	}
	return conn.Close()
}

type loan struct {
	*preparingConn
	giveBack func()
}

func (l loan) Close() error {
	l.giveBack()
	return nil
}
