package monitor_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/freshet-sql/freshet/exec/engine"
	"github.com/freshet-sql/freshet/protocol/monitor"
)

type fixedQueries []engine.QueryStatus

func (q fixedQueries) Queries() []engine.QueryStatus { return q }

func TestServe(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() {
		done <- monitor.Serve(ctx, listener, fixedQueries{{Name: "q", Status: "paused", RowsIn: 7, Watermark: time.Unix(60, 0)}})
	}()
	for _, c := range []struct{ path, want string }{
		{"/healthz", "ok"},
		{"/readyz", "ok"},
		{"/metrics", `freshet_query_rows_in_total{query="q"} 7`},
		{"/metrics", `freshet_query_status{query="q",status="paused"} 1`},
		{"/metrics", `freshet_query_watermark_seconds{query="q"} 60`},
	} {
		response, err := http.Get("http://" + listener.Addr().String() + c.path)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		if _ = response.Body.Close(); !strings.Contains(string(body), c.want) {
			t.Errorf("%s lacks %s:\n%s", c.path, c.want, body)
		}
	}
	if stop(); <-done != nil {
		t.Error("a clean stop gave an error")
	}
}
