package postgres

import (
	"context"
	"encoding/binary"
	"io"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

// The parts of binary COPY that are not rows.
const (
	copyHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	copyTrailer = "\xff\xff"
	nullField   = "\xff\xff\xff\xff"
	falseField  = "\x00\x00\x00\x01\x00"
	trueField   = "\x00\x00\x00\x01\x01"
)

// appendRows encodes rows for binary COPY. With flagged, each ends with whether it is a delete.
func appendRows(dst []byte, rows *batch.Batch, wire []types.Type, flagged bool) []byte {
	fields := uint16(len(wire))
	if flagged {
		fields++
	}
	for i := range rows.N {
		dst = binary.BigEndian.AppendUint16(dst, fields)
		for c, v := range rows.Columns {
			dst = appendField(dst, v, i, wire[c])
		}
		if flagged && rows.Count(i) < 0 {
			dst = append(dst, trueField...)
		} else if flagged {
			dst = append(dst, falseField...)
		}
	}
	return dst
}

func appendField(dst []byte, v *batch.Vector, i int, wire types.Type) []byte {
	switch {
	case v.IsNull(i):
		return append(dst, nullField...)
	case wire == types.Int8:
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(dst, 8), uint64(v.Ints[i]))
	case wire == types.Text:
		text := v.Bytes(i)
		return append(binary.BigEndian.AppendUint32(dst, uint32(len(text))), text...)
	}
	value := v.Value(i)
	if wire == types.Numeric && v.Type.ID != types.NumericID {
		value.Decimal = types.DecimalFromInt(value.Int)
	}
	start := len(dst)
	dst = types.AppendBinary(append(dst, nullField...), wire, value)
	binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-len(nullField)))
	return dst
}

// copyStream is one COPY that lasts a whole batch, so that the server stores
// some rows while the query makes the next. It has the connection until it ends.
type copyStream struct {
	pipe   *io.PipeWriter
	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

func startCopy(conn *pgconn.PgConn, into string) *copyStream {
	ctx, cancel := context.WithCancel(context.Background())
	data, pipe := io.Pipe()
	c := &copyStream{pipe: pipe, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(c.done)
		defer func() { _ = data.CloseWithError(c.err) }()
		defer sqlerr.Recover(&c.err)
		_, c.err = conn.CopyFrom(ctx, data, "COPY "+into+" FROM STDIN (FORMAT binary)")
	}()
	return c
}

func (c *copyStream) write(ctx context.Context, data []byte) error {
	defer context.AfterFunc(ctx, c.cancel)()
	_, err := c.pipe.Write(data)
	return err
}

func (c *copyStream) finish(ctx context.Context) error {
	defer c.cancel()
	defer context.AfterFunc(ctx, c.cancel)()
	_, _ = io.WriteString(c.pipe, copyTrailer) // it fails only if the COPY has
	_ = c.pipe.Close()
	<-c.done
	return c.err
}

func (c *copyStream) abandon() {
	c.cancel()
	_ = c.pipe.CloseWithError(context.Canceled)
	<-c.done
}
