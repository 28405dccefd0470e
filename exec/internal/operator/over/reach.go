package over

import (
	"slices"

	"github.com/freshet-sql/freshet/exec/batch"
)

// recompute finds which results of a call differ, now that the rows at some places have changed.
func (o *changing) recompute(call int, changes []place) error {
	f := o.calls[call]
	if !f.settles {
		_, err := o.revise(call, f.reach(changes))
		return err
	}
	// Each stretch is computed in ever longer pieces, until one ends with a result that stands.
	stretches := f.stretches(changes)
	for length := int64(1); len(stretches) > 0; length *= 2 {
		pieces := slices.Clone(stretches)
		for i := range pieces {
			pieces[i].to = min(pieces[i].from+length, pieces[i].to)
		}
		differs, err := o.revise(call, pieces)
		if err != nil {
			return err
		}
		var rest []run
		computed := 0
		for i, piece := range pieces {
			if computed += int(piece.to - piece.from); differs.Has(computed-1) && piece.to < stretches[i].to {
				rest = append(rest, run{piece.partition, piece.to, stretches[i].to})
			}
		}
		stretches = rest
	}
	return nil
}

// revise computes a call for some runs and notes the results that differ. It
// returns which those are, counting through the runs from 0.
func (o *changing) revise(call int, runs []run) (differs batch.Bitmap, err error) {
	f, before := o.calls[call], 0
	err = o.eachVector(runs, func(rows []place) error {
		r := revision{call: call, values: batch.NewVector(f.Type, len(rows))}
		if err := f.eval(r.values, rows); err != nil {
			return err
		}
		for i, at := range rows {
			if !o.isShown(at.id) || !o.results[call].Identical(at.id, r.values, i) {
				r.rows, r.ids = append(r.rows, int32(i)), append(r.ids, at.id)
				differs.Set(before + i)
			}
		}
		if before += len(rows); r.ids != nil {
			o.revised.AddAll(r.ids)
			o.revisions = append(o.revisions, r)
		}
		return o.Interrupted()
	})
	return differs, err
}

// reach returns, in order, the rows whose result may depend on those at some places.
func (f *call) reach(changes []place) []run {
	runs, readers := make([]run, len(changes)), f.reads.mirrored()
	for i, at := range changes {
		runs[i] = f.frameOf(readers, at.partition, at.position)
	}
	sortRuns(runs)
	merged := runs[:0]
	for _, r := range runs {
		if last := len(merged) - 1; last >= 0 && merged[last].partition == r.partition && merged[last].to >= r.from {
			merged[last].to = max(merged[last].to, r.to)
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}

// stretches cuts the reach of a call that settles wherever its results may begin to differ anew.
func (f *call) stretches(changes []place) []run {
	var runs []run
	for _, at := range changes {
		start, end := at.position, f.sizeAt(at)
		if f.reads.to == nil {
			start = 0
		}
		for _, from := range [...]int64{start, at.position, at.position + 1, f.peersAt(at).to} {
			if from < end {
				runs = append(runs, run{at.partition, from, end})
			}
		}
	}
	sortRuns(runs)
	runs = slices.Compact(runs)
	for i := 1; i < len(runs); i++ {
		if runs[i-1].partition == runs[i].partition {
			runs[i-1].to = runs[i].from
		}
	}
	return runs
}
