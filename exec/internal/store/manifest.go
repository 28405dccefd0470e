package store

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"strings"

	"github.com/freshet-sql/freshet/checkpoint"
	"github.com/freshet-sql/freshet/checkpoint/series"
	"github.com/freshet-sql/freshet/checkpoint/wal"
	"github.com/freshet-sql/freshet/planner/catalog"
)

const manifestName = "manifest"

// manifest is a checkpoint: the whole state just after one record of the log,
// as JSON that names the objects in which the bulk of it lies.
type manifest struct {
	Format int `json:"format"`
	// Name, Handle, Sequence and Time are those of the record.
	Name      string                  `json:"name"`
	Handle    wal.Handle              `json:"handle"`
	Sequence  uint64                  `json:"sequence"`
	Time      int64                   `json:"time"`
	Catalog   json.RawMessage         `json:"catalog,omitempty"`
	Sequences map[catalog.ID]int64    `json:"sequences"`
	Relations map[catalog.ID]*View    `json:"relations"`
	Histories map[catalog.ID]*History `json:"queries"`

	catalog *catalog.Catalog
}

func (m *manifest) write(ctx context.Context, to checkpoint.Store) error {
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return to.Put(ctx, manifestName, data)
}

// readManifest returns nil if there has been no checkpoint.
func readManifest(ctx context.Context, from checkpoint.Store) (*manifest, error) {
	data, err := from.Get(ctx, manifestName)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	m := &manifest{}
	err = json.Unmarshal(data, m)
	if m.Format > formatVersion {
		return nil, newerFormat("the checkpoint", m.Format)
	}
	return m, err
}

// objectNames returns the size of each object that the checkpoint needs.
func (m *manifest) objectNames() map[string]int64 {
	names := map[string]int64{}
	add := func(logs ...series.Series) {
		for _, log := range logs {
			for _, segment := range log.Segments {
				names[segment.Object] = segment.Size
			}
		}
	}
	for _, v := range m.Relations {
		add(v.Log, v.Base.Rows)
	}
	for _, h := range m.Histories {
		add(h.Batches, h.State, h.Rejects)
	}
	return names
}

// sweep removes the objects of ours that are not needed.
func (s *Store) sweep(ctx context.Context, needed map[string]int64) error {
	objects, err := s.config.Objects.List(ctx, "")
	for _, o := range objects {
		ours := strings.HasPrefix(o.Name, "relations/") || strings.HasPrefix(o.Name, "queries/")
		if _, wanted := needed[o.Name]; ours && !wanted {
			err = errors.Join(err, s.config.Objects.Delete(ctx, o.Name))
		}
	}
	return err
}

// sweepAfterFailure removes what a failed checkpoint wrote and, so that DROP
// frees a full disk on which no checkpoint fits, what only dropped objects used.
func (s *Store) sweepAfterFailure(ctx context.Context) error {
	// A Put that failed may still have replaced the manifest, and a crash may
	// yet undo that, so both it and the one that the live state came from count.
	stored, err := readManifest(ctx, s.config.Objects)
	if err != nil {
		return err
	}
	s.applying.Lock()
	live := s.working.capture("", nil)
	s.applying.Unlock()
	needed := live.objectNames()
	if stored != nil {
		maps.DeleteFunc(stored.Relations, func(id catalog.ID, _ *View) bool { return live.Relations[id] == nil })
		maps.DeleteFunc(stored.Histories, func(id catalog.ID, _ *History) bool { return live.Histories[id] == nil })
		maps.Copy(needed, stored.objectNames())
	}
	return s.sweep(ctx, needed)
}
