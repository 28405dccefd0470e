package soak

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet-sql/freshet/test/internal/harness"
)

// client works on its connection until that fails.
type client func(context.Context, *pgx.Conn, *rand.Rand) error

// repeat calls work at most once in each interval, until it fails.
func repeat(ctx context.Context, interval time.Duration, work func() error) error {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		if err := work(); err != nil {
			return err
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func run(ctx context.Context, conn *pgx.Conn, statements ...string) error {
	for _, statement := range statements {
		if _, err := conn.PgConn().Exec(ctx, statement).ReadAll(); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return nil
}

func get(ctx context.Context, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}

// writer commits each step with its number, so after a kill it knows where to go on.
type writer struct{ id, acknowledged int }

func (w *writer) catchUp(ctx context.Context, conn *pgx.Conn) error {
	var stored int
	if err := conn.QueryRow(ctx, "SELECT step FROM progress WHERE writer = $1", w.id).Scan(&stored); err != nil {
		return err
	} else if stored != w.acknowledged && stored != w.acknowledged+1 {
		return fmt.Errorf("writer %d was told of step %d, but the server has step %d", w.id, w.acknowledged, stored)
	}
	w.acknowledged = stored
	return nil
}

func (w *writer) write(ctx context.Context, conn *pgx.Conn, _ *rand.Rand) error {
	if err := w.catchUp(ctx, conn); err != nil {
		return err
	}
	statements := fmt.Sprintf("%s; UPDATE progress SET step = STEP WHERE writer = %d", writers[w.id].freshet, w.id)
	return repeat(ctx, 100*time.Millisecond, func() error {
		err := run(ctx, conn, atStep(statements, w.acknowledged+1))
		if err == nil {
			w.acknowledged++
		}
		return err
	})
}

// dashboard reads views, and sees to it that the total never goes back, even across a kill.
type dashboard struct{ greatest int }

func (d *dashboard) read(ctx context.Context, conn *pgx.Conn, random *rand.Rand) error {
	return repeat(ctx, 50*time.Millisecond, func() error {
		var total int
		if err := conn.QueryRow(ctx, "SELECT coalesce(sum(n), 0)::bigint FROM by_page").Scan(&total); err != nil {
			return err
		} else if total < d.greatest {
			return fmt.Errorf("a dashboard saw %d clicks, and then %d", d.greatest, total)
		}
		d.greatest = total
		return run(ctx, conn, "SELECT * FROM "+anyView(random)+" LIMIT 100")
	})
}

func anyView(random *rand.Rand) string { return views[random.IntN(len(views))].name }

// mirror copies a view whose key is its first column, and resumes after its last whole batch.
type mirror struct {
	view, since string
	rows        map[string]string
}

func (m *mirror) follow(ctx context.Context, conn *pgx.Conn, _ *rand.Rand) error {
	return m.followUntil(ctx, conn.PgConn(), func() bool { return false })
}

func (m *mirror) followUntil(ctx context.Context, conn *pgconn.PgConn, done func() bool) error {
	if done() {
		return nil
	}
	changes := conn.ExecParams(ctx, "SUBSCRIBE "+m.view+" WITH (progress = true"+m.since+")", nil, nil, nil, nil)
	pending := map[string]string{}
	maps.Copy(pending, m.rows)
	for changes.NextRow() {
		switch row := changes.Values(); string(row[1]) {
		case "commit":
			if m.since, m.rows = ", since = "+string(row[0]), maps.Clone(pending); done() {
				return nil
			}
		case "truncate":
			clear(pending)
		case "delete":
			delete(pending, harness.FormatRow(row[2:3]))
		default:
			pending[harness.FormatRow(row[2:3])] = harness.FormatRow(row[2:])
		}
	}
	_, err := changes.Close()
	return err
}

func (m *mirror) holds(want []string) bool {
	return slices.Equal(slices.Sorted(maps.Values(m.rows)), slices.Sorted(slices.Values(want)))
}

// visit is clients that come, subscribe or look at the console, and go without a word.
func visit(consoleURL string) client {
	return func(ctx context.Context, conn *pgx.Conn, random *rand.Rand) error {
		return repeat(ctx, 500*time.Millisecond, func() error {
			visitor, err := pgconn.Connect(ctx, conn.Config().ConnString())
			if err != nil {
				return err
			}
			defer func() { _ = visitor.Conn().Close() }()
			subject := []string{"by_page", "(SELECT region, sum(balance) FROM accounts GROUP BY region)"}[random.IntN(2)]
			if changes := visitor.ExecParams(ctx, "SUBSCRIBE "+subject, nil, nil, nil, nil); !changes.NextRow() {
				_, err := changes.Close()
				return err
			}
			page := []string{"overview", "query", "rejects", "sink"}[random.IntN(4)]
			_, err = get(ctx, consoleURL+"/api/"+page+"?name="+anyView(random))
			return err
		})
	}
}

// redefine makes and drops objects beside the pipeline, and pauses its queries meanwhile.
func redefine(ctx context.Context, conn *pgx.Conn, random *rand.Rand) error {
	if err := resumeAll(ctx, conn); err != nil {
		return err
	}
	return repeat(ctx, time.Second, func() error {
		paused := anyView(random)
		return run(ctx, conn, "PAUSE QUERY "+paused, "DROP TABLE IF EXISTS scratch CASCADE",
			`CREATE TABLE scratch (page int PRIMARY KEY); INSERT INTO scratch SELECT generate_series(0, `+strconv.Itoa(random.IntN(20))+`);
			 CREATE MATERIALIZED VIEW trial AS SELECT page, count(*) FROM clicks JOIN LOOKUP(scratch) USING (page) GROUP BY page`,
			"ALTER TABLE scratch ADD COLUMN note text", "FLUSH trial", "RESUME QUERY "+paused)
	})
}

// resumeAll undoes a PAUSE whose RESUME a kill cut off.
func resumeAll(ctx context.Context, conn *pgx.Conn) error {
	rows, _ := conn.Query(ctx, "SELECT 'RESUME QUERY ' || name FROM freshet.queries WHERE status = 'paused'")
	statements, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return err
	}
	return run(ctx, conn, statements...)
}
