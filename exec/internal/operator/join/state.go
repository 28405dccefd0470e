package join

import (
	"cmp"
	"slices"

	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/exec/internal/operator"
)

// The saved tables of each side.
var (
	rowTables     = [2]string{"left", "right"}
	horizonTables = [2]string{"left_horizon", "right_horizon"}
)

// Save implements operator.Stateful.
func (j *join) Save(full bool, put func(string, *batch.Batch)) {
	for i, s := range j.sides {
		if s.schedule != nil {
			s.schedule.Save(horizonTables[i], full, put)
		}
		s.store.save(full, func(rows *batch.Batch) { put(rowTables[i], rows) })
	}
}

// Load implements operator.Stateful.
func (j *join) Load(table string, rows *batch.Batch) error {
	for i, s := range j.sides {
		if table == rowTables[i] {
			return s.store.load(rows)
		} else if table == horizonTables[i] && s.schedule != nil {
			return s.schedule.Load(rows)
		}
	}
	return operator.ErrState
}

// Rebuild implements operator.Rebuilder.
func (j *join) Rebuild() error {
	for _, s := range j.sides {
		s.rebuild()
	}
	return nil
}

func (s *side) rebuild() {
	ids := slices.DeleteFunc(s.store.ids(), func(id int32) bool {
		expired := s.schedule != nil && s.schedule.Passed(s.stampOf(id))
		if expired {
			s.store.remove(id, false)
		}
		return expired
	})
	kept := s.store.kept()
	if s.alone {
		// Unmatched rows count as the newest, which is where rematchKeys looks for them.
		slices.SortStableFunc(ids, func(a, b int32) int { return cmp.Compare(min(kept.matches[b], 1), min(kept.matches[a], 1)) })
	}
	for part := range slices.Chunk(ids, batch.Rows) {
		for i, key := range s.keysOf(kept.rows.Pick(s.keyColumns).Take(part), len(part)) {
			s.link(part[i], key)
		}
	}
}

// Stats implements operator.Stateful.
func (j *join) Stats() operator.Stats {
	var stats operator.Stats
	for n, s := range j.sides {
		rows := int64(s.store.len())
		stats.Rows, stats.Bytes = stats.Rows+rows, stats.Bytes+int64(s.size())
		if !j.waits(s) || s.schedule == nil || rows == 0 {
			continue
		}
		if stats.Waiting == 0 || s.schedule.Next() < stats.WaitingFor {
			stats.WaitingFor, stats.WaitingOn = s.schedule.Next(), 1-n
		}
		stats.Waiting += rows
	}
	return stats
}
