package pgwire

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/require"
)

const (
	parsed = "ParseComplete"
	bound  = "BindComplete"
)

func TestSimpleQuery(t *testing.T) {
	c := startServer(t).login()
	c.query("SELECT 1 AS a; SELECT 'x' AS b WHERE false", "columns a:23:0", `row ["1"]`, "SELECT 1", "columns b:25:0", "SELECT 0", "ready I")
	c.query("-- ping", "EmptyQueryResponse", "ready I")
	c.query("SELECT 'żółć'; SELECT here here here", "ERROR 42601 at 33", "ready I")
	c.query("SELECT $1::int", "ERROR 42P02", "ready I")
	c.query("SELECT '\xff'", "ERROR 22021", "ready I")
	c.query("SET TimeZone = 'Asia/Tokyo'", "SET", "TimeZone=Asia/Tokyo", "ready I")
	c.query("DROP TABLE IF EXISTS t", "NOTICE", "DROP TABLE", "ready I")
	c.query("BEGIN", "BEGIN", "ready T")
	c.query("oops", "ERROR 42601 at 1", "ready E")
	c.query("COMMIT", "ROLLBACK", "ready I")
}

func TestAnErrorUndoesTheImplicitTransaction(t *testing.T) {
	c := startServer(t).login()
	c.run("CREATE TABLE t (a int PRIMARY KEY)")
	const insert = "INSERT INTO t VALUES (1)"
	c.query(insert+"; "+insert+"; SELECT", "INSERT 0 1", "ERROR 23505", "ready I")
	c.send(append(pipeline(insert, insert, "SELECT"), pipeline(insert)...)...)
	c.expect(parsed, bound, "INSERT 0 1", parsed, bound, "ERROR 23505", "ready I")
	c.expect(parsed, bound, "INSERT 0 1", "ready I")
}

func TestParametersAndFormats(t *testing.T) {
	c := startServer(t).login()
	c.send(
		&pgproto3.Parse{Name: "s", Query: "SELECT $1 AS a, $2 || 'é' AS b LIMIT $3", ParameterOIDs: []uint32{21}},
		&pgproto3.Describe{ObjectType: 'S', Name: "s"},
		&pgproto3.Bind{PreparedStatement: "s", ParameterFormatCodes: []int16{1, 0, 0}, Parameters: [][]byte{{0, 7}, []byte("x"), nil}, ResultFormatCodes: []int16{1, 0}},
		&pgproto3.Describe{ObjectType: 'P', Name: ""},
		&pgproto3.Execute{},
		&pgproto3.Close{ObjectType: 'S', Name: "s"},
		&pgproto3.Describe{ObjectType: 'S', Name: "s"},
		&pgproto3.Sync{},
	)
	c.expect(parsed, "params [21 25 20]", "columns a:21:0 b:25:0", bound, "columns a:21:1 b:25:0",
		`row ["\x00\a" "xé"]`, "SELECT 1", "CloseComplete", "ERROR 26000", "ready I")
	c.send(pipeline("")...)
	c.expect(parsed, bound, "EmptyQueryResponse", "ready I")
}

func TestAParameterCanNameAnObject(t *testing.T) {
	c := startServer(t).login()
	c.run("PREPARE s (regtype) AS SELECT $1::oid")
	for name, want := range map[string][]string{
		"bigint": {bound, `row ["20"]`, "SELECT 1", "ready I"},
		"20":     {bound, `row ["20"]`, "SELECT 1", "ready I"},
		"nope":   {"ERROR 42704", "ready I"},
	} {
		c.send(&pgproto3.Bind{PreparedStatement: "s", Parameters: [][]byte{[]byte(name)}}, &pgproto3.Execute{}, &pgproto3.Sync{})
		c.expect(want...)
	}
	c.query("COPY (SELECT 'bigint'::regtype) TO STDOUT BINARY", "ERROR 0A000", "ready I")
	c.send(&pgproto3.Parse{Query: "SELECT 'bigint'::regtype"}, &pgproto3.Bind{ResultFormatCodes: []int16{1}}, &pgproto3.Sync{})
	c.expect(parsed, "ERROR 0A000", "ready I")
}

func TestBadMessagesFailOneExchange(t *testing.T) {
	c := startServer(t).login()
	c.run("PREPARE s (int) AS SELECT $1")
	one := [][]byte{[]byte("1")}
	for _, bad := range []struct {
		message pgproto3.FrontendMessage
		code    string
	}{
		{&pgproto3.Parse{Query: "SELECT; SELECT"}, "42601"},
		{&pgproto3.Parse{Query: "SELECT 'é', nope"}, "42703 at 13"},
		{&pgproto3.Parse{Query: "SELECT $1", ParameterOIDs: []uint32{1}}, "42704"},
		{&pgproto3.Parse{Name: "s", Query: "SELECT"}, "42P05"},
		{&pgproto3.Bind{}, "26000"},
		{&pgproto3.Bind{PreparedStatement: "s"}, "08P01"},
		{&pgproto3.Bind{PreparedStatement: "s", Parameters: [][]byte{[]byte("x\x00")}}, "22P02"},
		{&pgproto3.Bind{PreparedStatement: "s", Parameters: one, ParameterFormatCodes: []int16{2}}, "22023"},
		{&pgproto3.Bind{PreparedStatement: "s", Parameters: one, ResultFormatCodes: []int16{0, 0}}, "08P01"},
		{&pgproto3.Describe{ObjectType: 'P', Name: "p"}, "34000"},
		{&pgproto3.Describe{ObjectType: 'X'}, "08P01"},
		{&pgproto3.Execute{Portal: "p"}, "34000"},
	} {
		c.send(bad.message, &pgproto3.Query{String: "SELECT"}, &pgproto3.Sync{})
		c.expect("ERROR "+bad.code, "ready I")
	}
	c.write("Q\x00\x00\x00\x05x")
	c.expect("ERROR 08P01", "ready I")
	c.send(&pgproto3.FunctionCall{})
	c.expect("ERROR 0A000", "ready I")
	c.write("?\x00\x00\x00\x04")
	c.expect("FATAL 08P01", "closed")
}

func TestPortalsLastAsLongAsTheirTransaction(t *testing.T) {
	c := startServer(t).login()
	parse := &pgproto3.Parse{Query: "VALUES (1), (2), (3)"}
	bind, two := &pgproto3.Bind{DestinationPortal: "p"}, &pgproto3.Execute{Portal: "p", MaxRows: 2}

	c.send(parse, bind, two, &pgproto3.Flush{})
	c.expect(parsed, bound, `row ["1"]`, `row ["2"]`, "PortalSuspended")
	c.send(two, two, &pgproto3.Sync{}, two, &pgproto3.Sync{})
	c.expect(`row ["3"]`, "SELECT 1", "SELECT 0", "ready I", "ERROR 34000", "ready I")

	c.query("BEGIN", "BEGIN", "ready T")
	c.send(parse, bind, &pgproto3.Sync{}, two, &pgproto3.Sync{}, bind, &pgproto3.Sync{}, two, &pgproto3.Sync{})
	c.expect(parsed, bound, "ready T", `row ["1"]`, `row ["2"]`, "PortalSuspended", "ready T")
	c.expect("ERROR 42P03", "ready E", "ERROR 25P02", "ready E")
	c.query("ROLLBACK; BEGIN", "ROLLBACK", "BEGIN", "ready T")
	c.send(two, &pgproto3.Sync{})
	c.expect("ERROR 34000", "ready E")
}

func TestAWriteRunsOnceForEachBind(t *testing.T) {
	c := startServer(t).login()
	c.run("CREATE TABLE t (a int)")
	c.send(&pgproto3.Parse{Query: "INSERT INTO t VALUES (1)"}, &pgproto3.Bind{}, &pgproto3.Execute{MaxRows: 1}, &pgproto3.Execute{}, &pgproto3.Sync{})
	c.expect(parsed, bound, "INSERT 0 1", "ERROR 55000", "ready I")
}

func TestDescribesACursorAsAPortal(t *testing.T) {
	c := startServer(t).login()
	c.query(`BEGIN; DECLARE "C" CURSOR FOR SELECT 1 AS a`, "BEGIN", "DECLARE CURSOR", "ready T")
	c.send(&pgproto3.Describe{ObjectType: 'P', Name: "C"}, &pgproto3.Sync{})
	c.expect("columns a:23:0", "ready T")
}

func TestCopy(t *testing.T) {
	c := startServer(t).login()
	c.run("CREATE TABLE t (a int, b text)")
	data := func(text string) *pgproto3.CopyData { return &pgproto3.CopyData{Data: []byte(text)} }

	c.send(pipeline("COPY t FROM STDIN")...)
	c.expect(parsed, bound, "CopyInResponse")
	c.send(data("1\tsp"), data("lit\n"), &pgproto3.CopyDone{}, &pgproto3.Sync{})
	c.expect("COPY 1", "ready I")

	c.query("COPY t FROM STDIN", "CopyInResponse")
	c.send(data("2\tgiven up\n"), &pgproto3.CopyFail{Message: "no"})
	c.expect("ERROR 57014", "ready I")

	c.query("COPY t FROM STDIN", "CopyInResponse")
	c.send(data("3\tgood\nbad\n"), data("4\tlater\n"), &pgproto3.CopyDone{})
	c.expect("ERROR 22P04", "ready I")

	c.query("COPY t TO STDOUT CSV HEADER", "CopyOutResponse", `data "a,b\n"`, `data "1,split\n"`, "CopyDone", "COPY 1", "ready I")
}

func TestACopyCutShortWritesNothing(t *testing.T) {
	s := startServer(t)
	c := s.login()
	c.run("CREATE TABLE t (a int)")
	c.query("COPY t FROM STDIN", "CopyInResponse")
	c.send(&pgproto3.CopyData{Data: []byte(strings.Repeat("1\n", 10_000))})
	require.NoError(t, c.socket.Close())
	s.awaitSessions(0)
	s.login().query("SELECT count(*) FROM t", "columns count:20:0", `row ["0"]`)
}

func TestMessageSizeLimit(t *testing.T) {
	c := serve(t, openEngine(t, ""), Config{MaxMessageSize: 100}).login()
	long := "SELECT" + strings.Repeat(" ", 100)
	c.query(long, "ERROR 54000", "ready I")
	c.send(pipeline(long)...)
	c.expect("ERROR 54000", "ready I")
	c.run("SELECT")
}

func BenchmarkPreparedSelect(b *testing.B) {
	c := startServer(b).login()
	c.run("PREPARE s (int) AS SELECT $1")
	bind := &pgproto3.Bind{PreparedStatement: "s", Parameters: [][]byte{[]byte("1")}}
	b.ReportAllocs()
	for b.Loop() {
		c.send(bind, &pgproto3.Execute{}, &pgproto3.Sync{})
		for range 4 {
			_, err := c.frontend.Receive()
			require.NoError(b, err)
		}
	}
}
