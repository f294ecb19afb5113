package store

import (
	"context"
	"database/sql/driver"
	"fmt"
	"regexp"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"modernc.org/sqlite"
)

const preparedStatements = 256

// boundLimit finds a LIMIT that is a bare parameter, as in River's polls. SQLite
// prepares such a statement anew each time that is bound, but not if it is part of a sum.
var boundLimit = regexp.MustCompile(`\bLIMIT [?$]\d+`)

// sqliteConnector makes connections that keep their statements prepared, as
// pgx's do. Parsing takes SQLite as long as running a small statement.
type sqliteConnector string

func (sqliteConnector) Driver() driver.Driver { return &sqlite.Driver{} }

func (c sqliteConnector) open() (*preparingConn, error) {
	opened, err := c.Driver().Open(string(c))
	if err != nil {
		return nil, err
	}
	conn, ok := opened.(sqliteConn)
	if !ok {
		return nil, fmt.Errorf("the SQLite driver made a %T", opened)
	}
	prepared, err := simplelru.NewLRU(preparedStatements, func(_ string, s sqliteStatement) { _ = s.Close() })
	return &preparingConn{conn, prepared}, err
}

type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.SessionResetter
	driver.Validator
}

type sqliteStatement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// preparingConn relies on a query's rows being closed before that query is made again.
// It lets each statement end: all are short, and the driver would start a goroutine to interrupt each.
type preparingConn struct {
	sqliteConn
	prepared *simplelru.LRU[string, sqliteStatement]
}

func (c *preparingConn) statement(query string) (sqliteStatement, error) {
	if statement, ok := c.prepared.Get(query); ok {
		return statement, nil
	}
	made, err := c.Prepare(boundLimit.ReplaceAllString(query, "$0 + 0"))
	if err != nil {
		return nil, err
	}
	statement, ok := made.(sqliteStatement)
	if !ok {
		return nil, fmt.Errorf("the SQLite driver made a %T", made)
	}
	c.prepared.Add(query, statement)
	return statement, nil
}

func (c *preparingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	statement, err := c.statement(query)
	if err != nil {
		return nil, err
	}
	return statement.ExecContext(context.WithoutCancel(ctx), args)
}

func (c *preparingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	statement, err := c.statement(query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(context.WithoutCancel(ctx), args)
}

func (c *preparingConn) Close() error {
	c.prepared.Purge()
	return c.sqliteConn.Close()
}
