package kafka

import (
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/freshet-sql/freshet/test/internal/harness"
)

func testQueriesShareFetches(f *fixture) {
	const queries, partitions, each, size = 6, 2, 10_000, 300
	f.topic("shared", partitions)
	f.exec(`CREATE STREAM s (n bigint, twice bigint, pad text) WITH (@kafka, topic = 'shared', format = 'json')`)
	// Every query is there before the first message, and each reads other columns.
	for i := range queries {
		f.exec(fmt.Sprintf("CREATE MATERIALIZED VIEW v%d AS SELECT count(*), sum(%s) FROM s", i, []string{"n", "twice / 2", "_offset"}[i%3]))
	}
	f.exec("FLUSH")
	f.producer = f.newProducer(f, kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerBatchMaxBytes(32<<10), kgo.TransactionalID("shared"))
	harness.Check(f, f.producer.BeginTransaction())
	for partition := range int32(partitions) {
		values := make([]string, each)
		for i := range values {
			values[i] = fmt.Sprintf(`{"n":%d,"twice":%d,"pad":"%s"}`, i, 2*i, strings.Repeat("x", size))
		}
		f.send("shared", partition, values...)
	}
	harness.Check(f, f.producer.EndTransaction(f.Context(), kgo.TryCommit))
	f.committed("shared")
	f.exec("FLUSH")
	for i := range queries {
		f.sql.Expect(fmt.Sprint("TABLE v", i), fmt.Sprint(partitions*each, " | ", partitions*each*(each-1)/2))
	}
	if got, once := f.bytesSoFar(), partitions*each*size; got < once || got > 2*once {
		f.Errorf("%d queries took %d bytes from the broker, for messages of about %d", queries, got, once)
	}
}

// testRejectsOfSharedMessages has one query come to messages that another has decoded already.
func testRejectsOfSharedMessages(f *fixture) {
	f.topic("shared-bad", 1)
	f.exec(`CREATE STREAM s (a int, b int) WITH (@kafka, topic = 'shared-bad', format = 'json');
		CREATE MATERIALIZED VIEW quick AS SELECT a FROM s;
		CREATE MATERIALIZED VIEW slow WITH (trigger = '1 hour') AS SELECT 6 / b AS q FROM s`)
	f.send("shared-bad", 0, `{"a":0,"b":6}`)
	f.exec("FLUSH")
	for i, message := range []string{`{"a":1,"b":0}`, `{"a":2,"b":"two"}`, `{"a":"three","b":3}`, `{"a":4,"b":2}`} {
		f.send("shared-bad", 0, message)
		f.exec("FLUSH quick")
		f.sql.Expect("SELECT rows_in FROM freshet.queries ORDER BY name", fmt.Sprint(i+2), "1")
	}
	f.exec("FLUSH")
	f.sql.Expect("TABLE quick", "0", "1", "2", "4")
	f.sql.Expect("TABLE slow", "1", "2", "3")
	f.sql.Expect("SELECT query, reason, right(position, 1), raw FROM freshet.rejects ORDER BY position",
		`slow | error | 1 | {"a":1,"b":0}`, `slow | decode | 2 | {"a":2,"b":"two"}`, `quick | decode | 3 | {"a":"three","b":3}`)
}
