package kafka

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/freshet-sql/freshet/test/internal/harness"
)

func testFormats(f *fixture) {
	f.topic("changes", 1)
	f.topic("as-csv", 1)
	f.send("changes", 0,
		`{"op":"r","before":null,"after":{"id":1,"name":"oak"}}`,
		`{"op":"c","before":null,"after":{"id":2,"name":"elm"}}`,
		`{"op":"u","before":null,"after":{"id":1,"name":"ash;\nyew"}}`,
		`{"op":"d","before":{"id":2,"name":null},"after":null}`)
	f.produce(&kgo.Record{Topic: "changes", Key: []byte(`{"id":2}`)})
	f.exec(`CREATE STREAM trees (id int, name text NOT NULL, PRIMARY KEY (id)) WITH (@kafka, topic = 'changes', format = 'debezium_json');
		CREATE SINK csv (id int, name text, PRIMARY KEY (id)) WITH (@kafka, topic = 'as-csv', format = 'csv', delimiter = ';');
		CREATE STREAM again (id int, name text, PRIMARY KEY (id)) WITH (@kafka, topic = 'as-csv', format = 'csv', delimiter = ';');
		INSERT INTO csv SELECT * FROM trees;
		CREATE MATERIALIZED VIEW names AS SELECT id, name FROM again;
		FLUSH`)
	f.expectTopic("as-csv", `{"id":1} | 1;"ash;\nyew"`)
	f.sql.Expect("SELECT * FROM trees", `1 | ash;\nyew`)
	f.sql.Eventually("SELECT * FROM names", `1 | ash;\nyew`)
	f.send("changes", 0, `{"op":"u","before":{"id":1,"name":"ash"},"after":{"id":3,"name":"fir"}}`)
	f.sql.Eventually("SELECT * FROM names", "3 | fir")
	f.sql.Expect("SELECT count(*) FROM freshet.rejects", "0")
}

func testDebeziumTruncate(f *fixture) {
	const keys, truncate = 5000, `{"op":"t"}`
	create := func(id int) string { return fmt.Sprintf(`{"op":"c","after":{"id":%d,"pad":"%05d"}}`, id, id) }
	f.topic("truncated", 1)
	var events []string
	for id := range keys {
		events = append(events, create(id))
	}
	f.send("truncated", 0, events...)
	f.exec(`CREATE STREAM s (id int PRIMARY KEY, pad text) WITH (@kafka, topic = 'truncated', format = 'debezium_json');
		CREATE MATERIALIZED VIEW total AS SELECT count(pad), sum(id) FROM s;
		CREATE MATERIALIZED VIEW low AS SELECT id FROM s WHERE id < 3; FLUSH`)
	f.send("truncated", 0, create(-1), truncate, create(2), create(-7))
	f.exec("FLUSH")
	f.sql.Expect("TABLE total", "2 | -5")
	f.sql.Expect("TABLE low ORDER BY id", "-7", "2")
	f.sql.Expect("SELECT id FROM s ORDER BY id", "-7", "2")
	f.crash()
	f.send("truncated", 0, create(5))
	f.exec("FLUSH")
	f.sql.Expect("TABLE total", "3 | 0")
	f.sql.Expect("SELECT count(*) FROM freshet.rejects", "0")

	f.topic("truncated-wide", 2)
	f.send("truncated-wide", 0, create(1), truncate)
	f.exec(`CREATE STREAM wide (id int PRIMARY KEY) WITH (@kafka, topic = 'truncated-wide', format = 'debezium_json');
		CREATE MATERIALIZED VIEW kept AS TABLE wide; FLUSH`)
	f.sql.Expect("SELECT id, detail LIKE '%several partitions%' FROM kept, freshet.rejects", "1 | t")
}

func testAvro(f *fixture) {
	const schema = `{"type":"record","name":"Tree","fields":[{"name":"id","type":"long"},{"name":"name","type":["null","string"]}]}`
	var down atomic.Bool
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case password != "sesame":
			w.WriteHeader(http.StatusUnauthorized)
		case down.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.URL.Path == "/schemas/ids/7":
			_ = json.NewEncoder(w).Encode(map[string]string{"schema": schema})
		default:
			_ = json.NewEncoder(w).Encode([]string{"AVRO"})
		}
	}))
	f.Cleanup(registry.Close)
	f.topic("avro", 1)
	value := harness.Must(avro.MustParse(schema).AppendEncode([]byte{0, 0, 0, 0, 7}, map[string]any{"id": 1, "name": "oak"}))(f)
	f.send("avro", 0, string(value))

	create := `CREATE STREAM s (id bigint, name text) WITH (@kafka, topic = 'avro', format = 'avro',
		schema_registry = '` + registry.URL + `', schema_registry_username = 'ali', schema_registry_password = `
	f.refused("28P01", "schema registry", create+"'barley')")
	f.exec(create + "'sesame')")
	down.Store(true)
	f.exec("CREATE MATERIALIZED VIEW seen AS SELECT * FROM s")
	f.sql.Eventually("SELECT status, rows_rejected FROM freshet.queries", "retrying | 0")
	down.Store(false)
	f.sql.Eventually("SELECT * FROM seen", "1 | oak")
}
