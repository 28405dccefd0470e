package message

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/connectors/kafka/internal/cluster"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

const (
	registryTimeout = 10 * time.Second
	// mostSchemas bounds the cache, which messages that are not Avro could fill with unknown IDs.
	mostSchemas = 4096
)

// registry fetches writers' schemas, each once, since an ID never changes its meaning.
type registry struct {
	url     string
	http    *http.Client
	client  *sr.Client
	compile func(*avro.Schema) *avroSchema

	mu    sync.Mutex
	cache map[uint32]lookup
}

type lookup struct {
	schema *avroSchema
	err    error
}

func newRegistry(config connectors.Config, compile func(*avro.Schema) *avroSchema) (*registry, error) {
	r := &registry{url: config.Options["schema_registry"], compile: compile, cache: map[uint32]lookup{}}
	if u, err := url.Parse(r.url); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `format "avro" needs the option "schema_registry", as an http or https URL with no credentials`).
			WithHint("Credentials go in schema_registry_username and schema_registry_password.")
	}
	secure, err := cluster.Trusting(config, "schema_registry_ca")
	if err != nil {
		return nil, err
	}
	r.http = &http.Client{Timeout: registryTimeout, Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: secure}}
	options := []sr.ClientOpt{sr.URLs(r.url), sr.HTTPClient(r.http), sr.UserAgent("freshet")}
	if user, password := config.Options["schema_registry_username"], config.Options["schema_registry_password"]; user != "" || password != "" {
		options = append(options, sr.BasicAuth(user, password))
	}
	r.client, err = sr.NewClient(options...)
	return r, err
}

func (r *registry) check(ctx context.Context) error {
	if _, err := r.client.SupportedTypes(ctx); err != nil {
		return r.explain(err)
	}
	return nil
}

// schema returns an outage if the registry gives no answer about the ID.
func (r *registry) schema(ctx context.Context, id uint32) (*avroSchema, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	found, known := r.cache[id]
	if !known {
		found.schema, found.err = r.load(ctx, id)
		if _, failed := errors.AsType[outage](found.err); failed {
			return nil, found.err
		}
		if len(r.cache) >= mostSchemas {
			clear(r.cache)
		}
		r.cache[id] = found
	}
	return found.schema, found.err
}

func (r *registry) load(ctx context.Context, id uint32) (*avroSchema, error) {
	// An ID is a signed number, and the registry answers any other with an error of its own.
	text, err := r.client.SchemaByID(ctx, int(int32(id)))
	if refusal, ok := errors.AsType[*sr.ResponseError](err); ok && refusal.ErrorCode == sr.ErrSchemaNotFound.Code {
		return nil, sqlerr.New(sqlerr.UndefinedObject, "the schema registry has no schema %d", id)
	} else if err != nil {
		return nil, outage{r.explain(err)}
	} else if text.Type != sr.TypeAvro {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "schema %d is %s, not Avro", id, text.Type)
	}
	schema, err := r.parse(ctx, text, &avro.SchemaCache{}, map[sr.SchemaReference]bool{})
	if err != nil {
		return nil, err
	}
	return r.compile(schema), nil
}

// parse parses a schema after those that it refers to.
func (r *registry) parse(ctx context.Context, text sr.Schema, named *avro.SchemaCache, seen map[sr.SchemaReference]bool) (*avro.Schema, error) {
	for _, reference := range text.References {
		if seen[reference] {
			continue
		}
		seen[reference] = true
		referred, err := r.client.SchemaByVersion(ctx, reference.Subject, reference.Version)
		if err != nil {
			return nil, outage{r.explain(err)}
		}
		if _, err := r.parse(ctx, referred.Schema, named, seen); err != nil {
			return nil, err
		}
	}
	schema, err := named.Parse(text.Schema)
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidBinaryRepresentation, "the message's Avro schema is invalid: %v", err)
	}
	return schema, nil
}

func (r *registry) explain(err error) error {
	refusal, answered := errors.AsType[*sr.ResponseError](err)
	switch {
	case !answered || refusal.StatusCode >= 500 || refusal.StatusCode == http.StatusTooManyRequests || refusal.StatusCode == http.StatusRequestTimeout:
		return connectors.Transient(sqlerr.New(sqlerr.ConnectionFailure, "the schema registry at %s is not available: %v", r.url, err))
	case refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden:
		return sqlerr.New(sqlerr.InvalidPassword, "the schema registry at %s refused the credentials, with status %d", r.url, refusal.StatusCode)
	}
	return sqlerr.New(sqlerr.SystemError, "the schema registry at %s answered %s with status %d", r.url, refusal.URL, refusal.StatusCode)
}
