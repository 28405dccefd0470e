package copydata

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/sql/ast"
	"github.com/freshet-sql/freshet/sql/parser"
	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

const testRowLimit = 4 * readBufferSize

// layoutOf returns the layout of a COPY of the columns (n int, s text).
func layoutOf(t testing.TB, clause string) Layout {
	t.Helper()
	list, err := parser.Parse("COPY t " + clause)
	if err != nil {
		t.Fatal(err)
	}
	columns := []types.Column{{Name: "n", Type: types.Int4}, {Name: "s", Type: types.Text}}
	return Layout{Table: "t", Columns: columns, Options: list[0].Statement.(*ast.Copy).Options}
}

// decoded shows the rows of some data, or its error.
func decoded(layout Layout, in io.Reader) string {
	var out strings.Builder
	d, err := NewDecoder(layout, in, testRowLimit)
	for err == nil {
		var b *batch.Batch
		if b, err = d.Next(); b == nil {
			break
		}
		for i := range b.N {
			for _, v := range b.Columns {
				if v.IsNull(i) {
					out.WriteString("NULL")
				} else {
					fmt.Fprintf(&out, "<%s>", types.AppendText(nil, v.Type, v.Value(i), nil))
				}
			}
		}
	}
	if err != nil {
		return fmt.Sprintf("%s %s", sqlerr.From(err).Code, sqlerr.From(err).Where)
	}
	return out.String()
}

func encoded(t testing.TB, layout Layout, texts ...string) []byte {
	rows := batch.NewBuilder(types.Of(layout.Columns))
	for _, text := range texts {
		rows.AppendValues(1, types.Null, types.TextValue(text))
	}
	e, err := NewEncoder(layout)
	if err != nil {
		t.Fatal(err)
	}
	data, b := e.AppendHeader(nil), rows.Finish()
	for i := range b.N {
		data = e.AppendRow(data, b, i)
	}
	return e.AppendTrailer(data)
}

func TestDecode(t *testing.T) {
	const header = binarySignature + "\x00\x00\x00\x00\x00\x00\x00\x00"
	const tuple = "\x00\x02\x00\x00\x00\x04\x00\x00\x00\x07\x00\x00\x00\x00"
	long := strings.Repeat("x", 2*readBufferSize)
	for _, c := range []struct{ options, data, want string }{
		{"", "1\t\n\\N\t\\\\N\r\n3\tend", `<1><>NULL<\N><3><end>`},
		{"", "1\t\\101\\x4a\\xg\\t\\\t\\q\n", "<1><AJxg\t\tq>"},
		{"", "1\ta\\\nb\\\\\n2\tc\\\n", "<1><a\nb\\><2><c\n>"},
		{"", "1\ta\n\\.\nignored", "<1><a>"},
		{"", "1\t" + long + "\n2\tb", "<1><" + long + "><2><b>"},
		{"", "1\t" + long + long, "54000 COPY t, line 1"},
		{"", "1\ta\nx\tb\n", `22P02 COPY t, line 2, column n: "x"`},
		{"", "1\t\\0\n", "22021 COPY t, line 1, column s: \"\x00\""},
		{"", "1\n", "22P04 COPY t, line 1"},
		{"", "1\ta\tb\n", "22P04 COPY t, line 1"},
		{"", "1\ta\rb\n", "22P04 COPY t, line 1"},
		{"(DELIMITER '|', NULL '', HEADER)", "any\n|a\\|b\n", "NULL<a|b>"},
		{"CSV", "1,\"\"\n2,\n3,end", "<1><><2>NULL<3><end>"},
		{"CSV", "\"1\",a\"b,\"\"\r\n\\.\n\"c\r\n", "<1><ab,\"\r\n\\.\nc>"},
		{"CSV", "1,\"open\n", "22P04 COPY t, line 1"},
		{"CSV", "1,\"" + strings.Repeat("\n", testRowLimit), "54000 COPY t, line 1"},
		{`CSV QUOTE '''' ESCAPE '\'`, `1,'a\'\\\b'`, `<1><a'\\b>`},
		{"(FORMAT csv, FORCE_NULL (n), FORCE_NOT_NULL (s))", "\"\",\n", "NULL<>"},
		{"(FORMAT csv, FORCE_NULL (x))", "", "42P10 "},
		{"(FORMAT csv, HEADER match)", "n,\"s\"\n1,a\n", "<1><a>"},
		{"(FORMAT csv, HEADER match)", "s,n\n", "22P04 COPY t, line 1"},
		{"BINARY", header + tuple + "\xff\xff", "<7><>"},
		{"BINARY", header + tuple, "<7><>"},
		{"BINARY", header + tuple[:9], "22P04 COPY t, line 1"},
		{"BINARY", header + "\xff\xffmore", "22P04 COPY t, line 1"},
		{"BINARY", header + "\x00\x02\x7f\xff\xff\xff", "54000 COPY t, line 1"},
		{"BINARY", "1\ta\n", "22P04 "},
	} {
		layout := layoutOf(t, "FROM STDIN "+c.options)
		for _, in := range []io.Reader{strings.NewReader(c.data), iotest.OneByteReader(strings.NewReader(c.data))} {
			if got := decoded(layout, in); got != c.want {
				t.Errorf("%s %.60q\n got %.60q\nwant %.60q", c.options, c.data, got, c.want)
			}
		}
	}
}

func TestEncode(t *testing.T) {
	for options, want := range map[string]string{
		"":                         "\\N\t\n\\N\ta\n\\N\t\\t,\"\\\\\\n\n",
		"CSV HEADER":               "n,s\n,\"\"\n,a\n,\"\t,\"\"\\\n\"\n",
		"CSV FORCE QUOTE *":        ",\"\"\n,\"a\"\n,\"\t,\"\"\\\n\"\n",
		"CSV NULL 'a' ESCAPE '\\'": "a,\na,\"a\"\na,\"\t,\\\"\\\\\n\"\n",
	} {
		if got := encoded(t, layoutOf(t, "TO STDOUT "+options), "", "a", "\t,\"\\\n"); string(got) != want {
			t.Errorf("%s\n got %q\nwant %q", options, got, want)
		}
	}
}

// FuzzRoundTrip checks that any text survives each format, and that any data is safe to read.
func FuzzRoundTrip(f *testing.F) {
	var layouts []Layout
	for _, options := range []string{"", "DELIMITER ';' NULL 'N'", "CSV HEADER", `CSV ESCAPE '\'`, "BINARY"} {
		layouts = append(layouts, layoutOf(f, "FROM STDIN "+options))
	}
	for _, seed := range []string{"", `\N`, `\.`, "a\r\n\"b\",;\t\\", "é\b\f\v"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for i, layout := range layouts {
			decoded(layout, strings.NewReader(text))
			if types.CheckText([]byte(text)) != nil || len(text) > readBufferSize || i == 1 && text == "N" {
				continue
			}
			got := decoded(layout, bytes.NewReader(encoded(t, layout, text, text)))
			if want := strings.Repeat("NULL<"+text+">", 2); got != want {
				t.Errorf("%+v\n got %q\nwant %q", layout.Options, got, want)
			}
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	for name, line := range map[string]string{"text": "12345\tsome short text\n", "csv": "12345,\"some short text\"\n"} {
		layout, data := layoutOf(b, "FROM STDIN (FORMAT "+name+")"), strings.Repeat(line, batchRows)
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			b.ReportAllocs()
			for b.Loop() {
				d, _ := NewDecoder(layout, strings.NewReader(data), testRowLimit)
				if _, err := d.Next(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
