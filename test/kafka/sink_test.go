package kafka

import (
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/freshet-sql/freshet/test/internal/harness"
)

// pushTo starts the query "k", which writes what is inserted into the stream "s" to a topic.
func (f *fixture) pushTo(topic, options string) {
	f.Helper()
	f.exec(`CREATE STREAM s (v text);
		CREATE SINK k (v text) WITH (@kafka, topic = '` + topic + `', format = 'raw'` + options + `);
		INSERT INTO k SELECT v FROM s; FLUSH`)
}

func testUpsertSink(f *fixture) {
	f.topic("stock", 1, "cleanup.policy=compact")
	f.exec(`CREATE TABLE t (shop text, item int, n numeric, PRIMARY KEY (shop, item));
		CREATE SINK k (shop text, item int, n numeric, PRIMARY KEY (shop, item)) WITH (@kafka, topic = 'stock', format = 'json');
		INSERT INTO k SELECT * FROM t; FLUSH;
		INSERT INTO t VALUES ('s1', 1, 1.50); FLUSH;
		UPDATE t SET n = NULL; FLUSH;
		ALTER QUERY k CREATE SAVEPOINT stocked`)
	f.exec("DELETE FROM t; FLUSH")
	const key, unknown = `{"shop":"s1","item":1} | `, `{"shop":"s1","item":1,"n":null}`
	history := []string{key + `{"shop":"s1","item":1,"n":1.50}`, key + unknown, key + "NULL"}
	f.expectTopic("stock", history...)

	f.exec("ALTER QUERY k REWIND TO SAVEPOINT stocked")
	harness.Until(f, "the rewind reaches the topic", func() bool { return len(f.committed("stock")) > len(history) })
	f.expectTopic("stock", append(history, key+unknown)...)
}

func testSinkRefusesAnotherTarget(f *fixture) {
	f.topic("first", 1)
	f.topic("second", 1)
	f.pushTo("first", "")
	f.exec("INSERT INTO s VALUES ('a'); FLUSH")
	f.refused("55000", `has written to topic "first"`, "ALTER SINK k SET (topic = 'second'); FLUSH")
	f.refused("55000", "has no marker for batch", "ALTER SINK k SET (topic = 'first', marker_topic = 'other-markers'); RESUME QUERY k; FLUSH")
	f.exec("ALTER SINK k SET (marker_topic = '_freshet_markers'); RESUME QUERY k; INSERT INTO s VALUES ('b'); FLUSH")
	f.exec("DROP QUERY k; INSERT INTO k SELECT upper(v) FROM s; FLUSH")
	f.expectTopic("first", "NULL | a", "NULL | b", "NULL | A", "NULL | B")

	verify := func() *harness.Process {
		return harness.Spawn(f, harness.Command(harness.Binary(f), "checkpoint", "verify", "--data", f.server.DataDir))
	}
	if p := verify(); p.Wait() != 0 {
		f.Fatalf("verify fails: %s%s", p.Stdout(), p.Stderr())
	}
	// Had verify fenced the running query, this would fail.
	f.exec("INSERT INTO s VALUES ('c'); FLUSH; PAUSE QUERY k")
	f.recreate("first")
	f.refused("55000", "deleted and created anew", "RESUME QUERY k; FLUSH")
	if p := verify(); p.Wait() != 1 || !strings.Contains(p.Stdout()+p.Stderr(), "deleted and created anew") {
		f.Errorf("verify misses the lost output: %s%s", p.Stdout(), p.Stderr())
	}
}

// testOldMarker leaves a marker far behind others, compacted, and behind a transaction that stays open.
func testOldMarker(f *fixture) {
	f.topic("patient", 1)
	f.topic("busy-markers", 1, eagerCompaction...)
	f.pushTo("patient", ", marker_topic = 'busy-markers'")
	f.exec("INSERT INTO s VALUES ('a'); FLUSH; INSERT INTO s VALUES ('b'); FLUSH")
	f.compact("busy-markers")

	stranger := f.newProducer(f, kgo.TransactionalID("stranger"))
	harness.Check(f, stranger.BeginTransaction())
	harness.Check(f, stranger.ProduceSync(f.Context(), &kgo.Record{Topic: "busy-markers", Key: []byte("stranger"), Value: []byte("{}")}).FirstErr())
	release := f.stopAt(commitDone, func() { f.exec("INSERT INTO s VALUES ('c')") })
	f.server.Kill()
	release()
	var others []*kgo.Record
	for i := range 5000 {
		others = append(others, &kgo.Record{Topic: "busy-markers", Key: fmt.Append(nil, i), Value: []byte("{}")})
	}
	f.produce(others...)
	f.crash()
	f.exec("INSERT INTO s VALUES ('d'); FLUSH")
	f.expectTopic("patient", "NULL | a", "NULL | b", "NULL | c", "NULL | d")
}

func testLargeRow(f *fixture) {
	f.topic("roomy", 1, "max.message.bytes=3000000")
	f.pushTo("roomy", "")
	f.exec("INSERT INTO s VALUES (repeat('x', 2000000)); FLUSH")
	f.refused("54000", `larger than topic "roomy" allows`, "INSERT INTO s VALUES ('small'), (repeat('x', 4000000)); FLUSH")
	f.exec("CREATE STREAM back (v text) WITH (@kafka, topic = 'roomy', format = 'raw')")
	f.committed("roomy")
	f.sql.Expect("SELECT length(v) FROM back", "2000000")
}
