package store

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/exec/internal/codec"
	"github.com/freshet-sql/freshet/exec/internal/rowset"
	"github.com/freshet-sql/freshet/exec/internal/spill"
	"github.com/freshet-sql/freshet/planner/catalog"
	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/types"
)

// Holds reports whether the server keeps a relation's rows.
func Holds(def *catalog.Relation) bool { return def.Connector == "" || def.Mirrored }

// Inputs returns the relations that a query scans, each once.
func Inputs(q *catalog.Query) []catalog.ID { return Scanned(q.Plan) }

// Scanned returns the relations that a plan scans, each once.
func Scanned(q *plan.Query) []catalog.ID {
	var ids []catalog.ID
	for _, node := range q.Scans() {
		if id := node.Op.(*plan.Scan).Relation; !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// ShapeOf returns the columns and keys with which a relation's rows are held.
func ShapeOf(def *catalog.Relation) rowset.Shape {
	shape := rowset.Shape{Identity: rowset.ByArrival}
	for _, c := range def.Columns {
		missing := types.Null
		if c.Missing != nil {
			missing = *c.Missing
		}
		shape.Types, shape.Missing = append(shape.Types, c.Type), append(shape.Missing, missing)
	}
	switch def.Mode {
	case plan.Upsert:
		shape.Identity, shape.Key = rowset.ByKey, def.Key
	case plan.Multiset:
		shape.Identity = rowset.ByValue
	}
	for _, index := range def.Unique() {
		shape.Unique = append(shape.Unique, index.Columns)
	}
	return shape
}

// Header is what an entry of a relation's log says besides its rows.
type Header struct {
	// Truncate says that the relation was emptied; the first Cleared rows of the
	// entry retract what it held.
	Truncate bool  `json:"truncate,omitempty"`
	Cleared  int64 `json:"cleared,omitempty"`
	// Writer is the query that made the entry, if one did.
	Writer catalog.ID `json:"writer,omitempty"`
	// Rewound says that the writer has taken its later entries back.
	Rewound bool `json:"rewound,omitempty"`
	// Watermarks, by column, hold from the end of the entry on.
	Watermarks map[int]int64 `json:"watermarks,omitempty"`
	// Ended says that every query that writes the relation has finished.
	Ended bool `json:"ended,omitempty"`
}

// relation is the writer's side of a View.
type relation struct {
	View
	// set holds the rows of a relation that changes. One that only appends has just its log.
	set    *rowset.Set
	budget *spill.Budget
}

func (r *relation) define(def *catalog.Relation) {
	before := r.Shape
	r.Def, r.Shape = def, ShapeOf(def)
	if !r.Changing() || r.set != nil && len(before.Types) == len(r.Shape.Types) && before.SameKeys(r.Shape) {
		return
	}
	if r.set == nil {
		r.Rows = r.emptySet().Snapshot()
	}
	r.set = r.Rows.Copy(r.Shape)
	// A transaction that changes a table's keys also truncates and refills it.
	// Rows that clash under the new keys stay until then, to be retracted.
	if reshaped := r.set.Snapshot(); reshaped.Len() == r.Rows.Len() {
		r.Rows = reshaped
	}
}

func (r *relation) emptySet() *rowset.Set { return rowset.NewWithin(r.Shape, r.budget) }

func (r *relation) applyWrite(w Write, time int64) error {
	header := Header{Watermarks: r.Header.Watermarks}
	if w.Watermark != nil {
		column := r.Def.Watermark.Column
		if held, known := header.Watermarks[column]; !known || held < *w.Watermark {
			header.Watermarks = map[int]int64{column: *w.Watermark}
		}
	}
	if w.Position != nil {
		r.Position = w.Position
	}
	return r.change(w, header, time)
}

// change applies a write, and logs it unless it changes nothing.
func (r *relation) change(w Write, header Header, time int64) (err error) {
	rows, data := w.Rows, w.Data
	header.Truncate = w.Truncate
	if r.Changing() {
		if rows, data, err = r.changeRows(w, &header); err != nil {
			return err
		}
	}
	if rows == 0 && !header.Truncate && !header.Rewound && header.Ended == r.Header.Ended && maps.Equal(header.Watermarks, r.Header.Watermarks) {
		return nil
	}
	var meta []byte
	if header.Truncate || header.Writer != 0 || header.Watermarks != nil {
		if meta, err = json.Marshal(header); err != nil {
			return err
		}
	}
	r.Header = header
	r.Log.Append(time, rows, meta, data)
	return nil
}

// changeRows applies a write to the set, and returns what changed as signed rows.
func (r *relation) changeRows(w Write, header *Header) (rows int64, data []byte, err error) {
	log := func(b *batch.Batch) {
		if b.N > 0 {
			rows, data = rows+int64(b.N), codec.Encode(data, b)
		}
	}
	if w.Truncate {
		for b := range r.Rows.Batches() {
			log(b.Negate())
		}
		header.Cleared = rows
		r.set = r.emptySet()
	}
	// While every row takes effect just as it came, the write's own bytes serve.
	asWritten := rows == 0
	for rest := w.Data; len(rest) > 0; {
		done := w.Data[:len(w.Data)-len(rest)]
		var b *batch.Batch
		if b, rest, err = codec.Decode(rest); err != nil {
			return 0, nil, err
		}
		switch effect := r.set.Change(b); {
		case !asWritten:
			log(effect)
		case effect == b && b.N > 0:
			rows, data = rows+int64(b.N), w.Data[:len(w.Data)-len(rest)]
		default:
			asWritten, data = false, append(make([]byte, 0, len(w.Data)), done...)
			log(effect)
		}
	}
	r.set = r.set.Compact()
	r.Rows = r.set.Snapshot()
	if len(data) < cap(data)/2 {
		// The log would otherwise keep room for rows that changed nothing.
		data = slices.Clone(data)
	}
	return rows, data, nil
}
