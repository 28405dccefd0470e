package message

import (
	"github.com/freshet-sql/freshet/connectors/internal/format"
	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

var (
	errEmpty   = sqlerr.New(sqlerr.InvalidTextRepresentation, "the message is empty")
	errSeveral = sqlerr.New(sqlerr.BadCopyFileFormat, "the message holds more than one record")
)

// lines collects records in a block, at most one for each message. A translator
// appends to Data and calls end.
type lines struct {
	*format.Block
	// ends holds where each record's line feed is, and owners its message.
	ends, owners []int32
}

func newLines(capacity int) lines {
	return lines{format.NewBlock(), make([]int32, 0, capacity), make([]int32, 0, capacity)}
}

func (l *lines) end(owner int32) {
	l.ends, l.owners = append(l.ends, int32(len(l.Data))), append(l.owners, owner)
	l.Data = append(l.Data, '\n')
}

func (l *lines) start(i int) int32 {
	if i == 0 {
		return 0
	}
	return l.ends[i-1] + 1
}

// drop forgets a message's record, whether or not it was ended.
func (l *lines) drop(owner int32) {
	n := len(l.owners)
	if n > 0 && l.owners[n-1] == owner {
		n--
	}
	l.Data, l.ends, l.owners = l.Data[:l.start(n)], l.ends[:n], l.owners[:n]
}

// decode gives a row or a fault for each record, and releases the block. A
// message that is blank, or has a stray line feed or an open quote, is not one
// record to the decoder; halving the block finds it and spares its neighbours.
func (l *lines) decode(decoder *format.Decoder) decoded {
	defer l.Release()
	rows, faults := decoder.Decode(l.Block)
	if out, ok := l.match(rows, faults); ok {
		return out
	}
	if n := len(l.owners); n > 1 {
		first, second := l.copy(0, n/2).decode(decoder), l.copy(n/2, n).decode(decoder)
		return decoded{batch.Concat([]*batch.Batch{first.rows, second.rows}), append(first.owners, second.owners...), append(first.faults, second.faults...)}
	}
	problem := error(errEmpty)
	if len(faults) > 0 {
		problem = faults[0].Err
	} else if rows.N > 0 {
		problem = errSeveral
	}
	return decoded{rows: rows.Take([]int32{}), faults: []fault{{l.owners[0], problem}}}
}

// match pairs what was decoded with the messages, if each was read as exactly one record.
func (l *lines) match(rows *batch.Batch, faults []format.Fault) (out decoded, ok bool) {
	if rows.N+len(faults) != len(l.owners) {
		return out, false
	}
	out = decoded{rows: rows, owners: make([]int32, 0, rows.N)}
	for i, owner := range l.owners {
		switch start, row := l.start(i), len(out.owners); {
		case row < rows.N && l.Row(row).Start == start:
			out.owners = append(out.owners, owner)
		case len(faults) > 0 && faults[0].Start == start:
			out.faults, faults = append(out.faults, fault{owner, faults[0].Err}), faults[1:]
		default:
			return out, false
		}
	}
	return out, true
}

func (l *lines) copy(from, to int) *lines {
	part := lines{Block: format.NewBlock(), owners: l.owners[from:to]}
	part.Data = append(part.Data, l.Data[l.start(from):l.start(to)]...)
	for _, end := range l.ends[from:to] {
		part.ends = append(part.ends, end-l.start(from))
	}
	return &part
}
