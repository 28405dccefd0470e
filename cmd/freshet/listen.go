package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"github.com/freshet-sql/freshet/exec/engine"
	"github.com/freshet-sql/freshet/protocol/monitor"
	"github.com/freshet-sql/freshet/protocol/pgwire"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// listenFlags are the flags of every command that takes connections.
type listenFlags struct {
	sql, http       string
	tlsCert, tlsKey string
	config          pgwire.Config
}

func (f *listenFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.sql, "listen", "127.0.0.1:7432", "`address` for PostgreSQL clients; beyond loopback it needs a password")
	flags.StringVar(&f.http, "http", "127.0.0.1:7480", "`address` for /healthz, /readyz and /metrics, which need no login; empty for none")
	flags.StringVar(&f.tlsCert, "tls-cert", "", "PEM `file` of the certificate to offer PostgreSQL clients")
	flags.StringVar(&f.tlsKey, "tls-key", "", "PEM `file` of the certificate's key")
	flags.BoolVar(&f.config.RequireTLS, "require-tls", false, "refuse PostgreSQL clients that do not use TLS")
	flags.IntVar(&f.config.MaxConnections, "max-connections", pgwire.DefaultMaxConnections, "sessions at a time; one more is refused")
}

func (f *listenFlags) resolve() (pgwire.Config, error) {
	config := f.config
	switch {
	case config.MaxConnections < 1:
		return config, fmt.Errorf("--max-connections is %d; want 1 or more", config.MaxConnections)
	case (f.tlsCert == "") != (f.tlsKey == ""):
		return config, errors.New("--tls-cert and --tls-key go together")
	case f.tlsCert == "" && config.RequireTLS:
		return config, errors.New("--require-tls needs --tls-cert and --tls-key")
	case f.tlsCert == "":
		return config, nil
	}
	certificate, err := tls.LoadX509KeyPair(f.tlsCert, f.tlsKey)
	if err != nil {
		return config, fmt.Errorf("loading the TLS certificate: %w", err)
	}
	config.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	return config, nil
}

// sockets are open, but answer nothing until serve.
type sockets struct {
	engine    *engine.Engine
	server    *pgwire.Server
	sql, http net.Listener
}

// withSockets opens the sockets, calls use and closes them.
func (f *listenFlags) withSockets(e *engine.Engine, use func(*sockets) error) error {
	config, err := f.resolve()
	if err != nil {
		return err
	}
	s := &sockets{engine: e, server: pgwire.NewServer(e, config)}
	defer s.server.Close()
	if s.sql, err = s.server.Listen(f.sql); err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer func() { _ = s.sql.Close() }()
	if f.http != "" {
		if s.http, err = net.Listen("tcp", f.http); err != nil {
			return fmt.Errorf("--http: %w", err)
		}
		defer func() { _ = s.http.Close() }()
	}
	return use(s)
}

// serve answers on the sockets, and runs any other tasks, until ctx ends or one of them fails.
func (s *sockets) serve(ctx context.Context, tasks ...func(context.Context) error) error {
	if s.http != nil {
		slog.Info("serving HTTP", "address", s.http.Addr().String())
		tasks = append(tasks, func(ctx context.Context) error { return monitor.Serve(ctx, s.http, s.engine) })
	}
	slog.Info("accepting connections", "address", s.sql.Addr().String(), "version", version())
	tasks = append(tasks, func(ctx context.Context) error {
		context.AfterFunc(ctx, s.server.Close)
		return s.server.Serve(s.sql)
	}, func(ctx context.Context) error {
		// A server that can commit nothing would only serve ever staler answers.
		select {
		case <-s.engine.Usable().Done():
		case <-ctx.Done():
		}
		return context.Cause(s.engine.Usable())
	})
	group, groupCtx := errgroup.WithContext(ctx)
	for _, task := range tasks {
		group.Go(func() (err error) {
			defer sqlerr.Recover(&err)
			return task(groupCtx)
		})
	}
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	slog.Info("stopping", "cause", context.Cause(ctx))
	return nil
}
