package store

import (
	"context"
	"database/sql"
	"maps"

	json "github.com/go-json-experiment/json/v1"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/forge"
)

// LoadGraph reads the repository's pull requests.
func (l *Lease) LoadGraph(ctx context.Context) (graph.Graph, error) {
	records, err := collect(ctx, l.store.db, scalar[string], `SELECT record FROM pulls WHERE repo_id = $1`, l.Repo.Key)
	if err != nil {
		return nil, err
	}
	prs := graph.Graph{}
	l.records = map[int]string{}
	for _, record := range records {
		var p graph.PR
		if err := json.Unmarshal([]byte(record), &p); err != nil {
			return nil, err
		}
		prs[p.Number], l.records[p.Number] = &p, record
	}
	return prs, nil
}

// SaveGraph writes what has changed since LoadGraph.
func (l *Lease) SaveGraph(ctx context.Context, prs graph.Graph) error {
	records := make(map[int]string, len(prs))
	for number, p := range prs {
		records[number] = encode(p)
	}
	if maps.Equal(records, l.records) {
		return nil
	}
	err := l.write(ctx, func(tx *sql.Tx) error { return l.writeRecords(ctx, tx, records) })
	if err == nil {
		l.records = records
	}
	return err
}

func (l *Lease) writeRecords(ctx context.Context, tx *sql.Tx, records map[int]string) error {
	for number, record := range records {
		if record == l.records[number] {
			continue
		}
		if err := exec(ctx, tx, `INSERT INTO pulls (repo_id, number, record) VALUES ($1, $2, $3)
			ON CONFLICT (repo_id, number) DO UPDATE SET record = $3`, l.Repo.Key, number, record); err != nil {
			return err
		}
	}
	for number := range l.records {
		if records[number] != "" {
			continue
		}
		if err := exec(ctx, tx, `DELETE FROM pulls WHERE repo_id = $1 AND number = $2`, l.Repo.Key, number); err != nil {
			return err
		}
	}
	return nil
}

// Posted returns what is known of one of the bot's comments.
func (l *Lease) Posted(ctx context.Context, in forge.Conversation, key string) (comment.Posted, bool, error) {
	found, err := collect(ctx, l.store.db, func(p *comment.Posted) []any { return []any{&p.Pull, &p.Issue, &p.Key, &p.ID, &p.Digest, &p.Thread} },
		`SELECT pull, issue, key, comment_id, digest, thread FROM comments WHERE repo_id = $1 AND pull = $2 AND issue = $3 AND key = $4`, l.Repo.Key, in.Pull, in.Issue, key)
	posted, err := first(found, err)
	return posted, found != nil, err
}

// SavePosted remembers one of the bot's comments.
func (l *Lease) SavePosted(ctx context.Context, p comment.Posted) error {
	return l.exec(ctx, `INSERT INTO comments (repo_id, pull, issue, key, comment_id, digest, thread) VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (repo_id, pull, issue, key) DO UPDATE SET comment_id = $5, digest = $6, thread = $7`, p.Pull, p.Issue, p.Key, p.ID, p.Digest, p.Thread)
}
