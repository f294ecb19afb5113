package store

import (
	"cmp"
	"context"
	"database/sql"
	"maps"
	"slices"

	"github.com/agentharness/agent-harness/internal/forge"
)

// recipient is a repository that events have arrived for.
type recipient struct {
	repo          forge.Repo
	key, activeAt int64
	failures      int
	wanted        bool
	// hasNews is set if it is to be woken, as for a new event, and hasCommand if that is a command.
	hasNews, hasCommand bool
	// contended means that another transaction has its row, so that this one knows only its key and name.
	contended bool
	// renamed is set if it is contended, and its row has yet to get the name or installation in repo.
	renamed bool
}

const recipientColumns = `forge, forge_id, name, installation, id, active_at, failures, wanted`

func (r *recipient) fields() []any {
	return []any{&r.repo.Forge, &r.repo.ID, &r.repo.Name, &r.repo.Installation, &r.key, &r.activeAt, &r.failures, &r.wanted}
}

type repoID struct {
	forge forge.Kind
	id    int64
}

func idOf(repo forge.Repo) repoID { return repoID{repo.Forge, repo.ID} }

// storeArrivals takes arrivals that are sorted by repository. However many they are, it
// needs few statements, since each is a round trip to PostgreSQL that all of them wait for.
func (s *Store) storeArrivals(ctx context.Context, arrivals ...*arrival) error {
	return transactOn(ctx, s.urgent, func(tx *sql.Tx) error {
		repos, err := s.upsertRepos(ctx, tx, arrivals)
		if err != nil {
			return err
		}
		if err := s.insertEvents(ctx, tx, arrivals, repos); err != nil {
			return err
		}
		var locked []recipient
		var deferred []deferredWake
		for _, repo := range repos {
			switch {
			case repo.renamed:
				deferred = append(deferred, deferredWake{repo.key, repo.hasCommand, repo.repo.Name, repo.repo.Installation})
			case repo.hasNews && repo.contended:
				deferred = append(deferred, deferredWake{Repo: repo.key, Commanded: repo.hasCommand})
			case repo.hasNews:
				locked = append(locked, *repo)
			}
		}
		if err := s.markActiveAndWake(ctx, tx, locked); err != nil {
			return err
		}
		return deferWakes(ctx, tx, deferred)
	})
}

// upsertRepos locks the rows of the repositories, or adds them, and brings their names up to date. A new one is swept at once.
// It does not wait for a row that another has: a slow pass or a frozen server would hold up all deliveries.
func (s *Store) upsertRepos(ctx context.Context, tx *sql.Tx, arrivals []*arrival) (map[repoID]*recipient, error) {
	repos, err := s.knownRepos(ctx, tx, arrivals)
	if err != nil {
		return nil, err
	}
	for _, a := range arrivals {
		name, installation := storable(a.repo.Name), a.repo.Installation
		r := repos[idOf(a.repo)]
		if r != nil && (a.onlyWakes || r.repo.Name == name && (installation == 0 || r.repo.Installation == installation)) {
			continue
		}
		if r != nil && r.contended {
			r.repo.Name, r.repo.Installation, r.renamed = name, cmp.Or(installation, r.repo.Installation), true
			continue
		}
		r = &recipient{}
		err := tx.QueryRowContext(ctx, `INSERT INTO repos (forge, forge_id, name, installation, first_contact, active_at, sweep_at) VALUES ($1, $2, $3, $4, $5, $5, $5)
			ON CONFLICT (forge, forge_id) DO UPDATE SET name = excluded.name, installation = coalesce(nullif(excluded.installation, 0), repos.installation)
			RETURNING `+recipientColumns, a.repo.Forge, a.repo.ID, name, installation, now()).Scan(r.fields()...)
		if err != nil {
			return nil, err
		}
		repos[idOf(a.repo)] = r
	}
	return repos, nil
}

// knownRepos locks the rows that it can, and marks the others as contended.
func (s *Store) knownRepos(ctx context.Context, tx *sql.Tx, arrivals []*arrival) (map[repoID]*recipient, error) {
	ids := map[forge.Kind][]int64{}
	for _, a := range arrivals {
		ids[a.repo.Forge] = append(ids[a.repo.Forge], a.repo.ID)
	}
	repos := map[repoID]*recipient{}
	for _, kind := range slices.Sorted(maps.Keys(ids)) {
		for _, lock := range []string{s.dialect.skipLocked, ""} {
			ids[kind] = slices.DeleteFunc(ids[kind], func(id int64) bool { return repos[repoID{kind, id}] != nil })
			if len(ids[kind]) == 0 {
				break
			}
			known, err := collect(ctx, tx, (*recipient).fields, `SELECT `+recipientColumns+` FROM repos
				WHERE forge = $1 AND forge_id`+s.dialect.inList("BIGINT")+lock, kind, encode(ids[kind]))
			if err != nil {
				return nil, err
			}
			for _, r := range known {
				r.contended, repos[idOf(r.repo)] = lock != s.dialect.skipLocked, &r
			}
		}
	}
	return repos, nil
}

type eventID struct {
	Repo int64
	Key  string
}

// insertEvents notes in the arrivals and the repositories which had new ones.
func (s *Store) insertEvents(ctx context.Context, tx *sql.Tx, arrivals []*arrival, repos map[repoID]*recipient) error {
	type row struct {
		eventID
		Payload string
		arrival *arrival
		command bool
	}
	var rows []row
	for _, a := range arrivals {
		a.added = false
		if a.onlyWakes {
			repos[idOf(a.repo)].hasNews = true
		}
		for _, event := range a.events {
			rows = append(rows, row{eventID{repos[idOf(a.repo)].key, storable(event.Key)}, encode(event.Event), a, event.Comment != nil || event.Activity != nil})
		}
	}
	if rows == nil {
		return nil
	}
	// ON CONFLICT alone would wait for a pass that is marking the first of a repeated event as handled.
	// NOT EXISTS could be planned as a join that reads the whole table.
	inserted, err := collect(ctx, tx, func(e *eventID) []any { return []any{&e.Repo, &e.Key} }, `INSERT INTO events (received_at, repo_id, key, payload)
		SELECT CAST($1 AS BIGINT), CAST(value ->> 'Repo' AS BIGINT), value ->> 'Key', value ->> 'Payload' FROM `+s.dialect.elements+`
		WHERE (SELECT 1 FROM events known WHERE known.repo_id = CAST(value ->> 'Repo' AS BIGINT) AND known.key = value ->> 'Key') IS NULL
		ON CONFLICT DO NOTHING RETURNING repo_id, key`, now(), encode(rows))
	isNew := map[eventID]bool{}
	for _, id := range inserted {
		isNew[id] = true
	}
	for _, r := range rows {
		if repo := repos[idOf(r.arrival.repo)]; isNew[r.eventID] {
			delete(isNew, r.eventID) // it may be among them twice
			r.arrival.added, repo.hasNews, repo.hasCommand = true, true, repo.hasCommand || r.command
		}
	}
	return err
}
