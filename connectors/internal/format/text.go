package format

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// headSize is how much of a file is looked at to find its layout and header.
const headSize = 128 << 10

// Text is an open file of records, as UTF-8 with a line feed after each.
type Text struct {
	// Decoder decodes this file's blocks.
	Decoder *Decoder
	// Start is where the first record is, after any byte-order mark and header.
	Start Mark
	// Verbatim says that the text is the file's own bytes, so that a Mark is a place in the file.
	Verbatim bool
	// Reflowed says that each record was put on a line of its own, so that a
	// Mark's lines count records.
	Reflowed bool
	// Records reads the text from Start on.
	Records io.Reader
}

// Mark is a place in a Text: how many bytes, and how many line feeds, come before it.
type Mark struct {
	Byte int64 `json:"byte,omitempty"`
	Line int64 `json:"line,omitempty"`
}

func (m Mark) after(text []byte) Mark {
	return Mark{m.Byte + int64(len(text)), m.Line + int64(bytes.Count(text, []byte{'\n'}))}
}

// Open finds how a file is written from its first bytes. It fails if the file
// cannot hold the decoder's columns.
func (d *Decoder) Open(file io.Reader) (*Text, error) {
	t := &Text{Decoder: d, Verbatim: true, Records: file}
	head, err := t.peek()
	if found := d.encodingOf(head); err == nil && found != nil {
		head, err = t.transform(found.NewDecoder())
	}
	if err == nil && bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(head, '\r') >= 0 {
		head, err = t.transform(carriageReturns{})
	}
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(head, []byte("PAR1\x15")) {
		return nil, sqlerr.New(sqlerr.BadCopyFileFormat, "the file is Parquet, not %s", d.options.Format).WithHint("Set format = 'parquet'.")
	}
	whole := len(head) < headSize
	if bytes.HasPrefix(head, byteOrderMark) {
		head = t.skip(head, len(byteOrderMark))
	}
	switch {
	case d.dialect == nil && spansLines(head, whole):
		t.Records, t.Verbatim, t.Reflowed = transform.NewReader(t.Records, new(reflow)), false, true
	case d.dialect != nil && d.options.header:
		err = t.skipHeader(head, whole)
	}
	return t, err
}

var byteOrderMark = []byte("\uFEFF")

// peek returns the start of the text without consuming it.
func (t *Text) peek() ([]byte, error) {
	head, err := io.ReadAll(io.LimitReader(t.Records, headSize))
	t.Records = io.MultiReader(bytes.NewReader(head), t.Records)
	return head, err
}

func (t *Text) transform(by transform.Transformer) ([]byte, error) {
	t.Records, t.Verbatim = transform.NewReader(t.Records, by), false
	return t.peek()
}

// skip consumes n bytes that were peeked at, and returns the rest of them.
func (t *Text) skip(head []byte, n int) []byte {
	_, _ = io.CopyN(io.Discard, t.Records, int64(n)) // they come from memory
	t.Start = t.Start.after(head[:n])
	return head[n:]
}

func (t *Text) skipHeader(head []byte, whole bool) error {
	lines := head[:bytes.LastIndexByte(head, '\n')+1]
	if whole {
		lines = append(head[:len(head):len(head)], '\n')
	} else if len(lines) == 0 {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "the header is longer than the limit of %d kB", headSize>>10)
	}
	d := t.Decoder
	h := d.findHeader(lines)
	if h == nil && whole && len(bytes.Trim(head, " \t\r\n,;|")) == 0 {
		t.skip(head, len(head))
		return nil
	} else if h == nil {
		return sqlerr.New(sqlerr.BadCopyFileFormat, "found no header in the first %d rows", maxTitleRows+1)
	}
	found, err := h.dialect(d.options, d.schema)
	t.Decoder = &Decoder{options: d.options, schema: d.schema, names: d.names, dialect: found}
	t.skip(head, min(h.end, len(head)))
	return err
}

// encodingOf returns nil for UTF-8. A byte-order mark outranks the option, and
// without either, UTF-16 shows in the zero halves of its first characters.
func (d *Decoder) encodingOf(head []byte) encoding.Encoding {
	zeroAt := func(i int) bool { return len(head) >= 4 && head[i] == 0 && head[i+2] == 0 && head[1-i] != 0 }
	switch {
	case bytes.HasPrefix(head, byteOrderMark):
		return nil
	case bytes.HasPrefix(head, []byte{0xff, 0xfe}), d.options.encoding == nil && zeroAt(1):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(head, []byte{0xfe, 0xff}), d.options.encoding == nil && zeroAt(0):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	default:
		return d.options.encoding
	}
}

// spansLines reports whether JSON starts with an array of objects, or with an
// object that is spread over several lines.
func spansLines(head []byte, whole bool) bool {
	head = bytes.TrimSpace(head)
	if rest, ok := bytes.CutPrefix(head, []byte("[")); ok {
		rest = bytes.TrimSpace(rest)
		return len(rest) == 0 || rest[0] == '{' || rest[0] == ']'
	}
	line, _, several := bytes.Cut(head, []byte("\n"))
	if !several || head[0] != '{' || json.Valid(line) {
		return false
	}
	err := json.NewDecoder(bytes.NewReader(head)).Decode(new(json.RawMessage))
	return err == nil || !whole && errors.Is(err, io.ErrUnexpectedEOF)
}

// carriageReturns mends a file whose lines end with a carriage return alone.
type carriageReturns struct{ transform.NopResetter }

func (carriageReturns) Transform(dst, src []byte, _ bool) (written, read int, err error) {
	n := copy(dst, src)
	for i, b := range dst[:n] {
		if b == '\r' {
			dst[i] = '\n'
		}
	}
	if n < len(src) {
		err = transform.ErrShortDst
	}
	return n, n, err
}
