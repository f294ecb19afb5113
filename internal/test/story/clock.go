package story

import (
	"context"
	"database/sql"
	"errors"
	"regexp"
	"time"

	"github.com/agentharness/agent-harness/internal/datadir"
)

var landingTimes = regexp.MustCompile(`"(at|freshAt|busyAt|headSince|readiedAt)":"([^"]+)"`)

// Pass makes the times from which a landing counts its waits older, in place of waiting.
func (s *Story) Pass(d time.Duration) {
	s.T.Helper()
	age := func(record string) string {
		return landingTimes.ReplaceAllStringFunc(record, func(field string) string {
			parts := landingTimes.FindStringSubmatch(field)
			at, err := time.Parse(time.RFC3339Nano, parts[2])
			s.Must(err)
			return `"` + parts[1] + `":"` + at.Add(-d).Format(time.RFC3339Nano) + `"`
		})
	}
	s.Rewrite(age, "landings", "pulls")
}

// Rewrite changes each record in some tables of the SQLite database, while the server is stopped.
func (s *Story) Rewrite(change func(record string) string, tables ...string) {
	s.T.Helper()
	s.Settle()
	s.Stop()
	defer s.Start()
	db, err := sql.Open("sqlite", datadir.Dir(s.Settings.DataDir).Database())
	s.Must(err)
	defer db.Close()
	ctx := context.Background()
	for _, table := range tables {
		var row int64
		var record string
		for {
			err := db.QueryRowContext(ctx, "SELECT rowid, record FROM "+table+" WHERE rowid > $1 ORDER BY rowid", row).Scan(&row, &record)
			if errors.Is(err, sql.ErrNoRows) {
				break
			}
			s.Must(err)
			_, err = db.ExecContext(ctx, "UPDATE "+table+" SET record = $1 WHERE rowid = $2", change(record), row)
			s.Must(err)
		}
	}
}
