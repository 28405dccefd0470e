package spill

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/exec/internal/operator"
	"github.com/freshet-sql/freshet/exec/internal/scratch"
	"github.com/freshet-sql/freshet/exec/internal/slab"
	"github.com/freshet-sql/freshet/sql/types"
)

// A key's hash picks one of the slots, and each part has a range of them.
const (
	slotBits = 12
	slots    = 1 << slotBits
)

// router shares rows out among parts. Its hash has no seed, so state that is
// restored a part at a time stays together.
type router struct {
	owners  []*part
	hashes  []uint64
	key     []byte
	touched []*part
}

// route calls take with each part's share of the rows.
func (r *router) route(rows *batch.Batch, key []int, take func(*part, *batch.Batch) error) (err error) {
	r.hashes = slab.Resize(r.hashes, rows.N)
	clear(r.hashes)
	for _, column := range key {
		if column >= len(rows.Columns) {
			return operator.ErrState
		}
		r.hashColumn(rows.Columns[column])
	}
	r.touched = r.touched[:0]
	for row, hash := range r.hashes {
		p := r.owners[hash>>(64-slotBits)]
		if len(p.picked) == 0 {
			r.touched = append(r.touched, p)
		}
		p.picked = append(p.picked, int32(row))
	}
	rows = &batch.Batch{N: rows.N, Columns: rows.Columns, Counts: rows.Counts}
	for _, p := range r.touched {
		if err == nil {
			err = take(p, rows.Take(p.picked))
		}
		p.picked = p.picked[:0]
	}
	return err
}

func (r *router) hashColumn(v *batch.Vector) {
	ints := v.Type.Layout() == types.IntLayout
	for i, hash := range r.hashes {
		switch {
		case v.IsNull(i):
		case ints:
			hash ^= uint64(v.Ints[i])
		default:
			r.key = types.AppendKey(r.key[:0], v.Type, v.Value(i))
			hash ^= xxh3.Hash(r.key)
		}
		hash = (hash + 1) * 0x9e3779b97f4a7c15
		r.hashes[i] = (hash ^ hash>>32) * 0xbf58476d1ce4e5b9
	}
}

// appendSection adds labelled rows to a log, as:
//
//	length:uvarint label batch
func appendSection(log *scratch.Log, label string, rows *batch.Batch) error {
	return log.Append(func(dst []byte) []byte {
		return batch.Encode(append(binary.AppendUvarint(dst, uint64(len(label))), label...), rows)
	})
}

// eachSection visits what appendSection added.
func eachSection(log *scratch.Log, visit func(label string, rows *batch.Batch) error) error {
	for chunk, err := range log.Chunks() {
		for err == nil && len(chunk) > 0 {
			length, size := binary.Uvarint(chunk)
			label := string(chunk[size : size+int(length)])
			var rows *batch.Batch
			if rows, chunk, err = batch.Decode(chunk[size+int(length):]); err == nil {
				err = visit(label, rows)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
