package runner

import "github.com/freshet-sql/freshet/exec/internal/store"

// How much a batch reads from each input. A stored sink's rows wait in memory
// for the commit, so its batches are smaller.
const (
	batchBytes       = 128 << 20
	storedBatchBytes = 16 << 20
	// maxPieceBytes bounds a record that holds state, under a limit on memory.
	maxPieceBytes = 4 << 20
)

// Under a limit on memory, each of these takes at most one part in so many.
const (
	batchesInMemory       = 8
	storedBatchesInMemory = 32
	piecesInMemory        = 128
)

// pieceBytes returns the size at which a frame is cut, or 0 if frames stay whole.
func (e *Env) pieceBytes() int {
	if e.Store.Budget() == nil {
		return 0
	}
	return int(e.Store.Within(maxPieceBytes, piecesInMemory))
}

// batchLimit returns about how much the next batch reads from each input.
func (j *job) batchLimit() int64 {
	switch {
	case store.Holds(j.catalog.Relation(j.query.Sink)):
		return j.env.Store.Within(storedBatchBytes, storedBatchesInMemory)
	case j.flow.Spilled():
		// Its rows then wait on disk, and each batch may have to load all the state.
		return j.env.Store.Within(batchBytes, 2)
	default:
		return j.env.Store.Within(batchBytes, batchesInMemory)
	}
}
