package store

import (
	"cmp"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pressly/goose/v3"
	"github.com/stretchr/testify/require"
)

// fixture is the backup of a real server at work, in the first schema. Every later version must open it
// whole, so it stays as it is once there is a release. Its deferred wake was added, since only PostgreSQL gets any.
const fixture = "testdata/first.db"

const ourTables = `sqlite_schema WHERE tbl_name NOT LIKE 'river%' AND tbl_name NOT LIKE 'goose%' AND name NOT LIKE 'sqlite%'`

var (
	renamedTables  = map[string]string{"nudges": "deferred_wakes", "outlooks": "repo_pages", "outlook_specs": "repo_specs"}
	renamedColumns = map[string]string{"runs.reported": "idle", "runs.watched": "follows_pulls"}
)

// openFixture also returns the tables as they were before any migration, under today's names. It first runs statements in the old schema.
func (p *place) openFixture(statements ...string) (*Store, []table) {
	original, err := sql.Open("sqlite", sqliteAddress(p.copyFixture(filepath.Join(p.TempDir(), "original.db")), ""))
	p.must(err)
	defer original.Close()
	for _, statement := range statements {
		_, err := original.ExecContext(p.Context(), statement)
		p.must(err)
	}
	tables := p.readTables(original)
	if p.onPostgres() {
		p.loadIntoPostgres(original, tables)
	} else {
		_, err := original.ExecContext(p.Context(), `VACUUM INTO $1`, p.address)
		p.must(err)
	}
	for i, t := range tables {
		tables[i].name = cmp.Or(renamedTables[t.name], t.name)
		for j, column := range t.columns {
			t.columns[j] = cmp.Or(renamedColumns[t.name+"."+column], column)
		}
	}
	return p.open("a"), tables
}

func theFirstSchemaOpensWhole(p *place) {
	s, tables := p.openFixture()
	for _, t := range tables {
		require.ElementsMatch(p, t.rows, p.readRows(s.db, t), t.name)
		require.NotEmpty(p, t.rows, "the fixture has no %s", t.name)
		for _, row := range t.rows {
			for i, column := range t.columns {
				if text, ok := row[i].(string); ok && records[t.name+"."+column] != nil {
					require.NoError(p, decodeStrictly(text, records[t.name+"."+column]), "%s.%s", t.name, column)
				}
			}
		}
	}
	p.readFixture(s)
}

var layout = regexp.MustCompile(`--.*|\s+`)

// A migration that was edited, where a new one was needed, would leave old databases without the change.
func theFirstSchemaMigratesToTodays(p *place) {
	schema := func(s *Store) []string {
		statements, err := collect(p.Context(), s.db, scalar[string], `SELECT sql FROM `+ourTables+` ORDER BY name`)
		p.must(err)
		for i, statement := range statements {
			statements[i] = layout.ReplaceAllString(statement, "")
		}
		return statements
	}
	old := &place{T: p.T, address: p.copyFixture(filepath.Join(p.TempDir(), "old.db"))}
	require.Equal(p, schema(p.open("a")), schema(old.open("a")))
}

func (p *place) copyFixture(to string) string {
	data, err := os.ReadFile(fixture)
	p.must(err)
	p.must(os.WriteFile(to, data, 0o600))
	return to
}

type table struct {
	name    string
	columns []string
	rows    [][]any
}

// readTables lists them in the order in which they were made, so that each comes after those it refers to.
func (p *place) readTables(db *sql.DB) []table {
	tables, err := collect(p.Context(), db, func(t *table) []any { return []any{&t.name} }, `SELECT name FROM `+ourTables+` AND type = 'table' ORDER BY rowid`)
	p.must(err)
	for i := range tables {
		t := &tables[i]
		t.columns, err = collect(p.Context(), db, scalar[string], `SELECT name FROM pragma_table_info($1)`, t.name)
		p.must(err)
		t.rows = p.readRows(db, *t)
	}
	return tables
}

// readRows gives truth values as SQLite does.
func (p *place) readRows(db *sql.DB, t table) [][]any {
	rows, err := collect(p.Context(), db, func(row *[]any) (fields []any) {
		*row = make([]any, len(t.columns))
		for i := range *row {
			fields = append(fields, &(*row)[i])
		}
		return fields
	}, `SELECT `+strings.Join(t.columns, ", ")+` FROM `+t.name)
	p.must(err)
	for _, row := range rows {
		for i, value := range row {
			if truth, ok := value.(bool); ok {
				row[i] = map[bool]int64{true: 1}[truth]
			}
		}
	}
	return rows
}

// loadIntoPostgres makes the database that the fixture's server would have had there.
func (p *place) loadIntoPostgres(original *sql.DB, tables []table) {
	versions, err := collect(p.Context(), original, scalar[int64], `SELECT max(version_id) FROM goose_db_version`)
	p.must(err)
	db, err := sql.Open("pgx", p.address)
	p.must(err)
	defer db.Close()
	s := &Store{db: db, dialect: dialect{types: postgresTypes}}
	steps, err := s.migrationSteps()
	p.must(err)
	provider, err := goose.NewProvider(goose.DialectPostgres, db, nil, goose.WithGoMigrations(steps...))
	p.must(err)
	_, err = provider.UpTo(p.Context(), versions[0])
	p.must(err)
	for _, t := range tables {
		for _, row := range t.rows {
			marks, values := make([]string, len(row)), make([]any, len(row))
			for i, value := range row {
				marks[i], values[i] = fmt.Sprint("$", i+1), value
				if isNumber(value) {
					values[i] = fmt.Sprint(value) // as text, it also fits a truth value
				}
			}
			p.exec(s, fmt.Sprintf(`INSERT INTO %s (%s) VALUES (%s)`, t.name, strings.Join(t.columns, ", "), strings.Join(marks, ", ")), values...)
		}
	}
}

func isNumber(value any) bool {
	_, ok := value.(int64)
	return ok
}
