// Package monitor answers health checks and Prometheus over HTTP.
package monitor

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/freshet-sql/freshet/exec/engine"
)

const requestTimeout = 10 * time.Second

// Engine is what the monitor watches.
type Engine interface {
	Queries() []engine.QueryStatus
}

// Serve answers /healthz, /readyz and /metrics until ctx ends. It is called
// once the engine has recovered, so a server that answers is ready.
func Serve(ctx context.Context, listener net.Listener, e Engine) error {
	registry := prometheus.NewRegistry()
	registry.MustRegister(queryCollector{e}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	ok := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") }
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", ok)
	mux.HandleFunc("GET /readyz", ok)
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))

	server := &http.Server{Handler: mux, ReadTimeout: requestTimeout, WriteTimeout: requestTimeout, IdleTimeout: 2 * time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
