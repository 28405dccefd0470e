package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/connectors/connectortest"
	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

// answer is a status and its Retry-After.
type answer struct {
	status     int
	retryAfter string
}

// receiver gives its answers in turn, and then accepts everything.
type receiver struct {
	*httptest.Server
	mu      sync.Mutex
	bodies  []string
	headers []http.Header
}

func newReceiver(t *testing.T, answers ...answer) *receiver {
	r := &receiver{}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		r.mu.Lock()
		defer r.mu.Unlock()
		if n := len(r.bodies); n < len(answers) {
			w.Header().Set("Retry-After", answers[n].retryAfter)
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(answers[n].status)
		}
		r.bodies, r.headers = append(r.bodies, string(body)), append(r.headers, request.Header)
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *receiver) received() ([]string, []http.Header) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.bodies, r.headers
}

func (r *receiver) config(overrides map[string]string) connectors.SinkConfig {
	given := map[string]string{"url": r.URL + "/hunter2", "max_body_bytes": "1000", "timeout": "30 seconds"}
	maps.Copy(given, overrides)
	return connectors.SinkConfig{Query: "q", Config: connectors.Config{
		Columns: []types.Column{{Name: "n", Type: types.Int8}, {Name: "k", Type: types.Text}}, Key: []int{1},
		Mode: connectors.Upsert, Options: given, Identity: "id", Logger: slog.New(slog.DiscardHandler),
	}}
}

// sendBatch delivers an upsert and a delete as batch 7, and returns the pauses that it would have made.
func sendBatch(t *testing.T, config connectors.SinkConfig) (pauses []time.Duration, err error) {
	s, err := open(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	s.(*sink).pause = func(_ context.Context, wait time.Duration) error {
		pauses = append(pauses, wait)
		return nil
	}
	rows := batch.NewBuilder(types.Of(config.Columns))
	rows.AppendValues(1, types.IntValue(1), types.TextValue("a"))
	rows.AppendValues(-1, types.IntValue(2), types.Null)
	err = errors.Join(s.Begin(t.Context(), 7), s.Write(t.Context(), rows.Finish()), s.Commit(t.Context()), s.Close())
	return pauses, err
}

func TestBodiesAndHeaders(t *testing.T) {
	const upsert, remove = `{"op":"upsert","key":{"k":"a"},"row":{"n":1,"k":"a"}}`, `{"op":"delete","key":{"k":null},"row":{"n":2,"k":null}}`
	r := newReceiver(t)
	for _, given := range []map[string]string{
		{"headers": `{"Authorization": "Bearer a:b"}`},
		{"headers": "x-other: 1\n  authorization: Bearer a:b\n", "max_body_bytes": "1"},
	} {
		if _, err := sendBatch(t, r.config(given)); err != nil {
			t.Fatal(err)
		}
	}
	bodies, headers := r.received()
	if want := []string{
		`{"query":"q","batch":7,"part":0,"changes":[` + upsert + "," + remove + `],"last":true}`,
		`{"query":"q","batch":7,"part":0,"changes":[` + upsert + `],"last":false}`,
		`{"query":"q","batch":7,"part":1,"changes":[` + remove + `],"last":true}`,
	}; !slices.Equal(bodies, want) {
		t.Errorf("got %q, want %q", bodies, want)
	}
	keys := map[string]bool{}
	for _, h := range headers {
		if keys[h.Get(idempotencyHeader)] = true; h.Get("Authorization") != "Bearer a:b" || !strings.HasPrefix(h.Get(idempotencyHeader), "id-7-") {
			t.Errorf("got headers %v", h)
		}
	}
	if len(keys) != len(bodies) {
		t.Errorf("different bodies share a key: %v", keys)
	}
}

func TestRetries(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		answers          []answer
		pauses           []time.Duration
		fails, transient bool
	}{
		"passing trouble": {answers: []answer{{500, ""}, {408, "soon"}, {429, "0"}}, pauses: []time.Duration{100 * ms, 200 * ms, 400 * ms}},
		"asked to wait":   {answers: slices.Repeat([]answer{{429, "7"}}, 5), pauses: slices.Repeat([]time.Duration{7 * time.Second}, 5)},
		"long waits":      {answers: []answer{{503, "99999999999"}, {503, "Fri, 31 Dec 2100 23:59:59 GMT"}}, pauses: []time.Duration{time.Hour, time.Hour}},
		"an outage":       {slices.Repeat([]answer{{503, ""}}, 4), []time.Duration{100 * ms, 200 * ms, 400 * ms}, true, true},
		"a refusal":       {answers: []answer{{401, "1"}}, fails: true},
		"a redirect":      {answers: []answer{{302, ""}}, fails: true},
	} {
		r := newReceiver(t, c.answers...)
		pauses, err := sendBatch(t, r.config(nil))
		if !slices.Equal(pauses, c.pauses) || (err != nil) != c.fails || connectors.IsTransient(err) != c.transient {
			t.Errorf("%s: paused for %v and gave %v", name, pauses, err)
		}
		bodies, headers := r.received()
		for n := range bodies {
			if bodies[n] != bodies[0] || headers[n].Get(idempotencyHeader) != headers[0].Get(idempotencyHeader) {
				t.Errorf("%s: request %d differs from the first", name, n)
			}
		}
	}
}

func TestMistakesAreRefusedWithoutShowingCredentials(t *testing.T) {
	r := newReceiver(t)
	expect := func(code sqlerr.Code, err error) {
		t.Helper()
		if !sqlerr.Is(err, code) || strings.Contains(err.Error()+sqlerr.From(err).Hint, "hunter2") {
			t.Errorf("got %v, want SQLSTATE %s", err, code)
		}
	}
	for _, given := range []map[string]string{
		{"url": "hunter2"}, {"url": "http:///hunter2"}, {"headers": "hunter2"}, {"headers": `{"a": ["hunter2"]}`},
		{"headers": `{"a": "hunter2\r\nb: c"}`}, {"headers": "idempotency-key: hunter2"}, {"max_body_bytes": "0"}, {"timeout": "1 month"},
	} {
		expect(sqlerr.InvalidParameterValue, check(t.Context(), r.config(given).Config))
	}
	expect(sqlerr.ConnectionFailure, check(t.Context(), r.config(map[string]string{"url": strings.Replace(r.URL, "http", "https", 1)}).Config))
	r.Close()
	expect(sqlerr.ConnectionFailure, check(t.Context(), r.config(nil).Config))
	_, err := sendBatch(t, r.config(nil))
	expect(sqlerr.ConnectionFailure, err)
}

func TestSinkConforms(t *testing.T) {
	connectortest.TestSink(t, connectortest.Sink{
		Spec: Connector().Sink,
		NewTarget: func(t *testing.T, config *connectors.Config) func() []connectortest.Row {
			r := newReceiver(t)
			config.Options = map[string]string{"url": r.URL, "max_body_bytes": "100000"}
			var changes []connectortest.Change
			seen := 0
			return func() []connectortest.Row {
				for bodies, _ := r.received(); seen < len(bodies); seen++ {
					var part struct{ Changes []connectortest.Change }
					if err := json.Unmarshal([]byte(bodies[seen]), &part); err != nil || len(bodies[seen]) > 100_000 {
						t.Fatalf("a body of %d bytes: %v", len(bodies[seen]), err)
					}
					changes = append(changes, part.Changes...)
				}
				return connectortest.Apply(changes)
			}
		},
	})
}
