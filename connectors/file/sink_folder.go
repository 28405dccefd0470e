package file

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/connectors/file/internal/storage"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

const (
	// privateFolder holds markers and staged files. Their names end in no data
	// format's extension, so no glob for data finds them.
	privateFolder   = "_freshet"
	markerExtension = ".marker"
	markerVersion   = 1
)

// ownFile matches the names that a sink gives its files, with their query's tag and their batch.
var ownFile = regexp.MustCompile(`^(?:part-([0-9a-f]{12})-(\d+)-\d+|result)\.(json|csv|parquet)(\.gz|\.zst)?$`)

// marker is one query's claim to a folder, and its record of the last batch.
type marker struct {
	Version  int             `json:"version"`
	Identity string          `json:"identity"`
	Sink     string          `json:"sink"`
	Query    string          `json:"query"`
	Mode     connectors.Mode `json:"mode"`
	Batch    uint64          `json:"batch"`
	// Moves publish the batch. Both names are relative to the sink's folder.
	Moves []move `json:"moves,omitempty"`
}

type move struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// folder is a sink's folder, as one query holds it.
type folder struct {
	location
	marker marker
	// tag stands for the query's identity in file names.
	tag string
}

func (l location) join(name string) string { return path.Join(l.path, name) }

// private lists the private folder: the markers in it, and the names of the other files.
func (l location) private(ctx context.Context) (markers []marker, others []string, err error) {
	var found []storage.Info
	err = l.store.Walk(ctx, l.join(privateFolder), func(string, bool) bool { return true }, func(info storage.Info) { found = append(found, info) })
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, l.explain(l.path, err)
	}
	for _, info := range found {
		if path.Ext(info.Name) != markerExtension {
			others = append(others, info.Name)
			continue
		}
		var m marker
		data, err := storage.ReadAll(ctx, l.store, info)
		if lost(err) {
			err = connectors.Transient(err) // its query has just replaced it
		} else if err == nil {
			err = json.Unmarshal(data, &m)
		}
		if err == nil && m.Version != markerVersion {
			err = fmt.Errorf("marker version %d is not known", m.Version)
		}
		if err != nil {
			return nil, nil, l.explain(info.Name, err)
		}
		markers = append(markers, m)
	}
	return markers, others, nil
}

func (l location) takenBy(owner marker) error {
	return sqlerr.New(sqlerr.ObjectInUse, "folder %q belongs to another query", l.store.Display(l.path)).
		WithDetail("Query %q of sink %q wrote it. A query that is dropped and created again is another query.", owner.Query, owner.Sink).
		WithHint("Use a new folder, or empty this one, %s included.", privateFolder)
}

func newFolder(where location, config connectors.SinkConfig) *folder {
	return &folder{
		location: where, tag: fmt.Sprintf("%.6x", sha256.Sum256([]byte(config.Identity))),
		marker: marker{Version: markerVersion, Identity: config.Identity, Sink: config.Name, Query: config.Query, Mode: config.Mode},
	}
}

// inspect says why the query may not have the folder, given the last batch that
// it knows it wrote. It returns the query's marker, if there is one, and the
// staged files, and changes nothing.
func (f *folder) inspect(ctx context.Context, written uint64) (own *marker, staged []string, err error) {
	markers, staged, err := f.private(ctx)
	i := slices.IndexFunc(markers, func(m marker) bool { return m.Identity == f.marker.Identity })
	switch {
	case err != nil:
	case i >= 0 && markers[i].Batch >= written:
		own = &markers[i]
	case i >= 0:
		err = f.lostIdentity(fmt.Sprintf("It holds batch %d, but the query has written batch %d.", markers[i].Batch, written))
	case written > 0:
		err = f.lostIdentity(fmt.Sprintf("The query has written batch %d, but its marker is not in %s.", written, privateFolder))
	case len(markers) > 0:
		err = f.checkRivals(markers)
	default:
		err = f.checkUnused(ctx)
	}
	return own, staged, err
}

// claim takes the folder for the query, or takes it up again: then it finishes
// the last commit and removes what was staged after it.
func (f *folder) claim(ctx context.Context, written uint64) error {
	own, staged, err := f.inspect(ctx, written)
	if err != nil {
		return err
	} else if own == nil {
		return f.claimAnew(ctx)
	}
	f.marker.Batch = own.Batch
	return f.recover(ctx, own.Moves, staged)
}

func (f *folder) lostIdentity(detail string) error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "folder %q has lost its identity", f.store.Display(f.path)).
		WithDetail("%s", detail).
		WithHint("Put the folder back as it was, or create the query again on a new folder.")
}

// claimAnew looks for rivals again once its marker is down, so that of two
// queries that start together, at least one sees the other.
func (f *folder) claimAnew(ctx context.Context) error {
	if err := f.commit(ctx, 0, nil); err != nil {
		return err
	}
	markers, _, err := f.private(ctx)
	if err == nil {
		err = f.checkRivals(markers)
	}
	if err != nil {
		_ = f.store.Remove(ctx, f.markerName()) // if it stays, it only keeps others out
	}
	return err
}

// checkRivals lets a folder be shared only by the several queries of one append sink.
func (f *folder) checkRivals(markers []marker) error {
	for _, m := range markers {
		sibling := m.Sink == f.marker.Sink && m.Query != f.marker.Query && m.Mode == connectors.Append && f.marker.Mode == connectors.Append
		if m.Identity != f.marker.Identity && !sibling {
			return f.takenBy(m)
		}
	}
	return nil
}

// published lists the files that sinks have written to the folder.
func (f *folder) published(ctx context.Context) (names []string, err error) {
	err = f.store.Walk(ctx, f.path, func(name string, isFolder bool) bool {
		if isFolder {
			return strings.Contains(path.Base(name), "=")
		}
		return ownFile.MatchString(path.Base(name))
	}, func(info storage.Info) { names = append(names, info.Name) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return names, f.explain(f.path, err)
}

func (f *folder) checkUnused(ctx context.Context) error {
	names, err := f.published(ctx)
	if len(names) > 0 {
		return f.lostIdentity(fmt.Sprintf("It holds %s, but no marker says which query wrote that.", names[0]))
	}
	return err
}

// discard removes the query's files of the batches above after.
func (f *folder) discard(ctx context.Context, after uint64) error {
	names, err := f.published(ctx)
	for i := 0; i < len(names) && err == nil; i++ {
		parts := ownFile.FindStringSubmatch(path.Base(names[i]))
		if number, _ := strconv.ParseUint(parts[2], 10, 64); parts[1] == f.tag && number > after {
			err = f.explainWrite(names[i], f.store.Remove(ctx, names[i]))
		}
	}
	return err
}

func (f *folder) recover(ctx context.Context, moves []move, staged []string) error {
	committed := map[string]string{}
	for _, m := range moves {
		committed[f.join(m.From)] = f.join(m.To)
	}
	for _, name := range staged {
		var err error
		if to, ok := committed[name]; ok {
			err = f.store.Move(ctx, name, to)
		} else if strings.HasPrefix(path.Base(name), f.tag) {
			err = f.store.Remove(ctx, name)
		}
		if err != nil {
			return f.explainWrite(name, err)
		}
	}
	return nil
}

func (f *folder) markerName() string { return f.join(path.Join(privateFolder, f.tag+markerExtension)) }

// checkMarker fails if the folder was emptied or replaced while the query ran.
func (f *folder) checkMarker(ctx context.Context) error {
	_, err := f.store.Stat(ctx, f.markerName())
	if errors.Is(err, fs.ErrNotExist) {
		return f.lostIdentity(fmt.Sprintf("The query's marker was removed from %s.", privateFolder))
	}
	return f.explain(f.markerName(), err)
}

// commit records a batch whose files are staged and durable, and publishes them.
// A crash before the marker is replaced leaves nothing visible; after it, recover does the rest.
func (f *folder) commit(ctx context.Context, number uint64, moves []move) error {
	f.marker.Batch, f.marker.Moves = number, moves
	data, err := json.Marshal(f.marker)
	if err != nil {
		return err
	}
	if err := f.store.Put(ctx, f.markerName(), data); err != nil {
		return f.explainWrite(f.markerName(), err)
	}
	for _, m := range moves {
		if err := f.store.Move(ctx, f.join(m.From), f.join(m.To)); err != nil {
			return f.explainWrite(f.join(m.To), err)
		}
	}
	return nil
}

// explainWrite is explain for a file of the sink's own. If that is missing, the
// folder was tampered with, and opening it again finds out how.
func (l location) explainWrite(name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		err = connectors.Transient(err)
	}
	return l.explain(name, err)
}
