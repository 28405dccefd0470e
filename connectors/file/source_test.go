package file

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/connectors/internal/format"
	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

var testColumns = []types.Column{{Name: "id", Type: types.Int8}, {Name: "name", Type: types.Text}}

func expect[T any](t testing.TB, got []T, want ...T) {
	t.Helper()
	if diff := cmp.Diff(want, append([]T(nil), got...)); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func expectError(t testing.TB, err error, code sqlerr.Code, part string) {
	t.Helper()
	if !sqlerr.Is(err, code) || !strings.Contains(err.Error(), part) {
		t.Fatalf("got %v, want %s with %q", err, code, part)
	}
}

// stream drives a source as the engine does.
type stream struct {
	testing.TB
	connectors.Source
	config connectors.SourceConfig
	woken  chan struct{}
	spans  int
}

func newStream(t testing.TB, path, fileFormat string) *stream {
	s := &stream{TB: t, woken: make(chan struct{}, 1)}
	s.config = connectors.SourceConfig{
		Config: connectors.Config{Name: "s", Columns: testColumns, FileRoot: t.TempDir(), Options: map[string]string{"path": path, "format": fileFormat}},
		Read:   []int{0, 1},
		Wake: func() {
			select {
			case s.woken <- struct{}{}:
			default:
			}
		},
	}
	require.NoError(t, os.Mkdir(s.path("in"), 0o777))
	t.Cleanup(func() {
		if s.Source != nil {
			require.NoError(t, s.Close())
		}
	})
	return s
}

func (s *stream) path(name string) string { return filepath.Join(s.config.FileRoot, name) }

func (s *stream) write(name, contents string) {
	require.NoError(s, os.MkdirAll(filepath.Dir(s.path(name)), 0o777))
	require.NoError(s, os.WriteFile(s.path(name), []byte(contents), 0o666))
}

// open opens the source, at its last position if it was open before.
func (s *stream) open() *stream {
	s.Helper()
	var err error
	if s.Source != nil {
		s.config.Position, err = s.Position()
		require.NoError(s, err)
		require.NoError(s, s.Close())
	}
	s.Source, err = Connector().Source.Open(s.Context(), s.config)
	require.NoError(s, err)
	return s
}

func showRows(rows *batch.Batch) (lines []string) {
	for i := range rows.N {
		var fields []string
		for _, v := range rows.Columns {
			if text := types.AppendText(nil, v.Type, v.Value(i), nil); v.IsNull(i) {
				fields = append(fields, "NULL")
			} else {
				fields = append(fields, string(text))
			}
		}
		lines = append(lines, strings.Join(fields, "|"))
	}
	return lines
}

// read returns a span's rows, and its rejects as their position and bytes.
func (s *stream) read(offsets json.RawMessage) (rows, rejects []string, err error) {
	for chunk, err := range s.Read(s.Context(), offsets) {
		if err != nil {
			return nil, nil, err
		}
		batches, rejected, err := chunk.Decode()
		if err != nil {
			return nil, nil, err
		}
		for _, b := range batches {
			rows = append(rows, showRows(b)...)
		}
		for _, r := range rejected {
			rejects = append(rejects, fmt.Sprintf("%s: %.20s", r.Position, r.Raw))
		}
		chunk.Release()
	}
	return rows, rejects, nil
}

// drain reads all there is in spans of maxBytes, calling between before each is read.
func (s *stream) drain(maxBytes int64, between func()) (rows, rejects []string, err error) {
	if err := s.Refresh(s.Context()); err != nil {
		return nil, nil, err
	}
	for {
		span, err := s.Next(s.Context(), maxBytes)
		if err != nil || span.Offsets == nil {
			return rows, rejects, err
		}
		between()
		more, rejected, err := s.read(span.Offsets)
		if err != nil {
			return rows, rejects, err
		}
		require.NoError(s, s.Advance(span.Offsets))
		rows, rejects, s.spans = append(rows, more...), append(rejects, rejected...), s.spans+1
		if span.Backlog == 0 {
			return rows, rejects, nil
		}
	}
}

func (s *stream) flush() []string {
	s.Helper()
	rows, rejects, err := s.drain(1<<26, func() {})
	require.NoError(s, err)
	return append(rows, rejects...)
}

func (s *stream) failure() error {
	_, _, err := s.drain(1<<26, func() {})
	return err
}

func (s *stream) skipMissing() {
	s.Helper()
	require.NoError(s, s.open().Source.(connectors.GapSkipper).SkipMissing(s.Context()))
}

func compress(t testing.TB, codec, text string) string {
	var out bytes.Buffer
	var w io.WriteCloser
	var err error
	switch codec {
	case "gzip":
		w = gzip.NewWriter(&out)
	case "zstd":
		w, err = zstd.NewWriter(&out)
	default:
		return text
	}
	require.NoError(t, err)
	_, err = io.WriteString(w, text)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.String()
}

func TestFilesAreReadOnceInNameOrder(t *testing.T) {
	s := newStream(t, "in", "csv")
	s.config.Read = []int{-1, 0}
	for i, name := range []string{"b.csv", "a.csv", "sub/c.csv", ".d.csv", "_e.csv", "f.csv.tmp", "_sub/g.csv"} {
		s.write("in/"+name, fmt.Sprintf("id\n%d\n", i))
	}
	expect(t, s.open().flush(), "in/a.csv|1", "in/b.csv|0", "in/sub/c.csv|2")
	s.write("in/0.csv", "id\n7\n")
	s.write("in/new/deep/h.csv", "id\n8\n")
	expect(t, s.flush(), "in/0.csv|7", "in/new/deep/h.csv|8")
	s.write("in/new/deep/i.csv", "id\n9\n")
	require.NoError(t, os.Remove(s.path("in/a.csv")))
	expect(t, s.flush(), "in/new/deep/i.csv|9")
	expect(t, s.open().flush())
}

func TestPaths(t *testing.T) {
	for path, want := range map[string][]string{
		"in/a.csv": {"0"}, "in/*.csv": {"0"}, "in/*/*.csv": {"2", "4"}, "in/**/*.csv": {"0", "2", "3", "4"},
		"in/x/[b-c].csv": {"2"}, "in/y [1]": {"4"}, "./in/x/../b.txt": {"1"}, "*/a.csv": {"0"},
	} {
		s := newStream(t, path, "csv")
		s.config.Read = []int{0}
		for i, name := range []string{"a.csv", "b.txt", "x/c.csv", "x/y/d.csv", "y [1]/e.csv"} {
			s.write("in/"+name, fmt.Sprintf("id\n%d\n", i))
		}
		require.NoError(t, checkSource(t.Context(), s.config.Config))
		expect(t, s.open().flush(), want...)
	}
}

func TestPathsStayInsideTheRoot(t *testing.T) {
	s, outside := newStream(t, "in", "csv"), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(outside, "a.csv"), []byte("id,name\n1,a\n"), 0o666))
	require.NoError(t, os.Symlink(outside, s.path("link")))
	check := func(path string) error {
		config := s.config.Config
		config.Options = map[string]string{"path": path, "format": "csv"}
		return checkSource(t.Context(), config)
	}
	for _, path := range []string{"..", "in/../../x", outside, "link", "link/*.csv"} {
		expectError(t, check(path), sqlerr.InsufficientPrivilege, "out of the file root")
	}
	expectError(t, check("nowhere"), sqlerr.UndefinedFile, "nowhere")
	require.NoError(t, check(s.path("in")))
	require.NoError(t, os.Symlink(filepath.Join(outside, "a.csv"), s.path("in/a.csv")))
	expectError(t, s.open().failure(), sqlerr.InsufficientPrivilege, "in/a.csv")
}

func TestPartlyWrittenAndReplacedFiles(t *testing.T) {
	s := newStream(t, "in", "csv")
	s.config.Options["header"] = "false"
	s.write("in/a.csv.tmp", "1,fi")
	expect(t, s.open().flush())
	s.write("in/a.csv.tmp", "1,fig\n")
	require.NoError(t, os.Rename(s.path("in/a.csv.tmp"), s.path("in/a.csv")))
	expect(t, s.flush(), "1|fig")

	s.write("in/a.csv", "2,elm\n")
	s.write("in/b.csv", "3,oak\n")
	expectError(t, s.failure(), sqlerr.ObjectNotInPrerequisiteState, `"in/a.csv" changed`)
	expectError(t, s.open().failure(), sqlerr.ObjectNotInPrerequisiteState, `"in/a.csv" changed`)
	s.skipMissing()
	expect(t, s.open().flush(), "3|oak")
}

func TestNewFileWakesTheEngine(t *testing.T) {
	s := newStream(t, "in", "json").open()
	expect(t, s.flush())
	s.write("in/a", `{"id":1}`)
	select {
	case <-s.woken:
	case <-time.After(10 * time.Second):
		t.Fatal("not woken")
	}
	expect(t, s.flush(), "1|NULL")
}

func TestLargeFilesAreCutIntoSpansThatReplay(t *testing.T) {
	const count = 30000
	for _, c := range []struct{ format, codec, head, row, position string }{
		{"json", "none", "\uFEFF", `{"id":%d,"name":"%s"}` + "\n", "line 25001"},
		{"json", "zstd", "", `{"id":%d,"name":"%s"}` + "\n", "line 25001"},
		{"json", "none", "", "{\n\"id\":%d,\"name\":\"%s\"}\n", "record 25001"},
		{"csv", "none", "id,name,note\n", "%d,%s,\"a\n1,b\"\n", "line 50002"},
		{"csv", "gzip", "id,name,note\n", "%d,%s,\"a\n1,b\"\n", "line 50002"},
	} {
		text, want := []byte(c.head), []string(nil)
		for i := range count {
			if i == 25000 {
				text = append(text, "bad\n"...)
			}
			name := fmt.Sprintf("%x%s", uint32(i*2654435761), strings.Repeat("x", i%80))
			text, want = fmt.Appendf(text, c.row, i, name), append(want, fmt.Sprint(i, "|", name))
		}
		for _, restart := range []bool{false, true} {
			s := newStream(t, "in", c.format)
			s.write("in/f", compress(t, c.codec, string(text)))
			rows, rejects, err := s.open().drain(800_001, func() {
				if restart {
					s.open()
				}
			})
			require.NoError(t, err)
			if got := strings.Join(rows, "\n"); got != strings.Join(want, "\n") || s.spans < 2 {
				t.Fatalf("%v: %d rows in %d spans", c, len(rows), s.spans)
			}
			expect(t, rejects, "in/f, "+c.position+": bad")
		}
	}
}

func TestEveryCutOfAFileGivesItsRows(t *testing.T) {
	s := newStream(t, "in", "json")
	const text = "{\"id\":1}\n\n{\"id\":22}\r\n{\"id\":333}"
	for size := range int64(len(text)) {
		s.write(fmt.Sprint("in/", size), text)
		rows, _, err := s.open().drain(size+1, func() {})
		require.NoError(t, err)
		expect(t, rows, "1|NULL", "22|NULL", "333|NULL")
	}
}

func TestOverlongLine(t *testing.T) {
	s := newStream(t, "in", "json")
	s.write("in/a", `{"id":1}`+"\n"+`{"name":"`+strings.Repeat("x", format.MaxRecord)+`"}`+"\n"+`{"id":2}`+"\nbad")
	expect(t, s.open().flush(), "1|NULL", "2|NULL", `in/a, line 2: {"name":"xxxxxxxxxxx`, "in/a, line 4: bad")
}

func TestUnreadableFileFailsUntilMendedOrSkipped(t *testing.T) {
	s := newStream(t, "in", "csv")
	s.write("in/a", "id,name\n1,a\n")
	s.write("in/b", "id\n2\n")
	rows, _, err := s.open().drain(1<<20, func() {})
	expect(t, rows, "1|a")
	expectError(t, err, sqlerr.UndefinedColumn, `file "in/b": column "name" is missing`)
	s.write("in/b", "id,name\n2,b\n")
	expect(t, s.open().flush(), "2|b")

	packed := compress(t, "gzip", "id,name\n"+strings.Repeat("3,c\n", 100000))
	s.write("in/c", packed[:len(packed)-10])
	s.write("in/d", "id,name\n4,d\n")
	expectError(t, s.failure(), sqlerr.DataCorrupted, `"in/c"`)
	s.skipMissing()
	expect(t, s.flush(), "4|d")
}

func TestPlannedFileThatIsLostIsNamed(t *testing.T) {
	s := newStream(t, "in", "json")
	s.write("in/a", `{"id":1}`)
	_, _, err := s.open().drain(1<<20, func() { require.NoError(t, os.Remove(s.path("in/a"))) })
	expectError(t, err, sqlerr.UndefinedFile, `"in/a" was removed`)
}

func TestStartAndBounds(t *testing.T) {
	for name, c := range map[string]struct {
		set  func(*connectors.SourceConfig)
		want []string
	}{
		"latest":  {func(c *connectors.SourceConfig) { c.StartLatest = true }, []string{"3|NULL"}},
		"time":    {func(c *connectors.SourceConfig) { c.StartAt = time.Now().Add(-time.Hour) }, []string{"2|NULL", "3|NULL"}},
		"bounded": {func(c *connectors.SourceConfig) { c.Bounded = true }, []string{"1|NULL", "2|NULL"}},
	} {
		s := newStream(t, "in", "json")
		c.set(&s.config)
		s.write("in/1", `{"id":1}`)
		require.NoError(t, os.Chtimes(s.path("in/1"), time.Time{}, time.Now().Add(-2*time.Hour)))
		s.write("in/2", `{"id":2}`)
		rows := s.open().flush()
		s.write("in/3", `{"id":3}`)
		expect(t, append(rows, s.flush()...), c.want...)
		if span, err := s.Next(t.Context(), 1); err != nil || span.Ended != s.config.Bounded {
			t.Errorf("%s: ended %v, %v", name, span.Ended, err)
		}
	}
}

func TestFoldersGiveColumns(t *testing.T) {
	s := newStream(t, "in", "csv")
	s.config.Read = []int{1, 0, -1}
	s.write("in/name=a%2Fb/1", "id\n1\n")
	s.write("in/name="+nullFolder+"/2", "id\n2\n")
	expect(t, s.open().flush(), "NULL|2|in/name="+nullFolder+"/2", "a/b|1|in/name=a%2Fb/1")
}

func TestDeletedFilesAreForgottenInTime(t *testing.T) {
	s := newStream(t, "in", "json")
	s.write("in/a", `{"id":1}`)
	s.write("in/b", `{"id":2}`)
	s.open().flush()
	require.NoError(t, os.Remove(s.path("in/a")))
	s.flush()
	position, err := s.Source.(*source).ledger.save(time.Now().Add(forgetAfter + time.Minute))
	if require.NoError(t, err); bytes.Contains(position, []byte("in/a")) || !bytes.Contains(position, []byte("in/b")) {
		t.Fatalf("position %s", position)
	}
}
