package message

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/freshet-sql/freshet/connectors/internal/format"
	"github.com/freshet-sql/freshet/connectors/kafka/internal/cluster"
	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/sql/types"
)

// The hidden columns, numbered as in connectors.SourceConfig.
const (
	topicColumn = -1 - iota
	partitionColumn
	offsetColumn
	keyColumn
	timestampColumn
)

var hidden = []types.Column{
	{Name: "_topic", Type: types.Text, NotNull: true},
	{Name: "_partition", Type: types.Int4, NotNull: true},
	{Name: "_offset", Type: types.Int8, NotNull: true},
	{Name: "_key", Type: types.Bytea},
	{Name: "_timestamp", Type: types.TimestampTZ},
}

// Hidden returns the columns that describe a row's message.
func Hidden() []types.Column { return slices.Clone(hidden) }

// Chunks cuts a partition's messages into chunks. Decoding them may ask the
// schema registry, for as long as ctx lasts.
func (d *Decoder) Chunks(ctx context.Context, p cluster.Partition, records []*kgo.Record) iter.Seq[batch.Chunk] {
	return func(yield func(batch.Chunk) bool) {
		for rest := records; len(rest) > 0; {
			n := 0
			for size := 0; n < min(len(rest), batch.Rows) && size < format.BlockSize; n++ {
				size += len(rest[n].Key) + len(rest[n].Value) + 1
			}
			if !yield(&chunk{d, ctx, p, rest[:n]}) {
				return
			}
			rest = rest[n:]
		}
	}
}

// chunk is consecutive messages of one partition.
type chunk struct {
	decoder   *Decoder
	ctx       context.Context
	partition cluster.Partition
	records   []*kgo.Record
}

// Decode implements batch.Chunk.
func (c *chunk) Decode() ([]*batch.Batch, []batch.Reject, error) {
	out, err := c.decoder.decode(c.ctx, c.records)
	if err != nil {
		return nil, nil, err
	}
	var rejects []batch.Reject
	for _, f := range out.faults {
		rejects = append(rejects, batch.Reject{Reason: batch.Undecodable, Err: f.err, Place: c.Locate(int(f.owner))})
	}
	if out.rows.N == 0 {
		return nil, rejects, nil
	}
	columns, declared := make([]*batch.Vector, len(c.decoder.read)), out.rows.Columns
	for i, column := range c.decoder.read {
		if column < 0 {
			columns[i] = c.hiddenColumn(column, out.owners)
		} else {
			columns[i], declared = declared[0], declared[1:]
		}
	}
	rows := out.rows.WithColumns(columns)
	rows.Origin = &batch.Origin{Locator: c, Rows: out.owners, Partition: c.partition.String()}
	return []*batch.Batch{rows}, rejects, nil
}

func (c *chunk) hiddenColumn(column int, owners []int32) *batch.Vector {
	t := hidden[-1-column].Type
	switch column {
	case topicColumn:
		return batch.Repeat(t, types.TextValue(c.partition.Topic), len(owners))
	case partitionColumn:
		return batch.Repeat(t, types.IntValue(int64(c.partition.Number)), len(owners))
	}
	v := batch.NewVector(t, len(owners))
	for _, owner := range owners {
		switch record := c.records[owner]; {
		case column == offsetColumn:
			v.Ints = append(v.Ints, record.Offset)
		case column == keyColumn && record.Key != nil:
			v.AppendBytes(record.Key)
		case column == timestampColumn && isTime(record.Timestamp.UnixMilli()):
			v.Ints = append(v.Ints, record.Timestamp.UnixMicro())
		default:
			v.AppendNull()
		}
	}
	return v
}

// isTime is false of -1, which means that a message has no timestamp, and of nonsense.
func isTime(millis int64) bool {
	const year10000 = 253402300800000
	return millis >= 0 && millis < year10000
}

// Locate implements batch.Locator.
func (c *chunk) Locate(row int) batch.Place {
	record := c.records[row]
	position := fmt.Sprintf("topic %s, partition %d, offset %d", c.partition.Topic, c.partition.Number, record.Offset)
	return batch.Place{Stream: c.decoder.config.Name, Position: position, Raw: slices.Clone(record.Value)}
}

// Release implements batch.Chunk.
func (c *chunk) Release() { c.records = nil }
