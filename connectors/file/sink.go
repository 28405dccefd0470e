package file

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

const (
	// targetFileSize is the size at which an append sink starts another file.
	targetFileSize = 256 << 20
	// maxHeld bounds the rows that wait, by partition, to be written in long runs.
	maxHeld = 64 << 20
	// maxOpenFiles bounds the partitions whose file stays open for more rows.
	maxOpenFiles = 16
	// cleanupTimeout bounds removing the files of a batch that was abandoned.
	cleanupTimeout = 2 * time.Second
)

func checkSink(ctx context.Context, config connectors.Config) error {
	if _, err := newSinkLayout(config); err != nil {
		return err
	}
	where, err := locate(ctx, config)
	if err != nil {
		return err
	}
	defer func() { _ = where.store.Close() }()
	if info, err := where.store.Stat(ctx, where.path); err == nil && !info.Folder {
		return sqlerr.New(sqlerr.WrongObjectType, "path %q is a file, and a sink needs a folder", config.Options["path"])
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return where.explain(where.path, err)
	}
	markers, _, err := where.private(ctx)
	if len(markers) > 0 && !slices.ContainsFunc(markers, func(m marker) bool { return m.Sink == config.Name }) {
		return where.takenBy(markers[0])
	}
	return err
}

func peekSink(ctx context.Context, config connectors.SinkConfig) (uint64, error) {
	where, err := locate(ctx, config.Config)
	if err != nil {
		return 0, err
	}
	defer func() { _ = where.store.Close() }()
	own, _, err := newFolder(where, config).inspect(ctx, config.Written)
	if own == nil {
		return 0, err
	}
	return own.Batch, nil
}

type sink struct {
	*folder
	*sinkLayout
	config connectors.SinkConfig
	opened uint64
	// fileSize and heldLimit are targetFileSize and maxHeld, but for tests.
	fileSize  int64
	heldLimit int

	// lasting governs open files, which outlive the calls that write them.
	lasting context.Context
	cancel  context.CancelFunc

	number     uint64
	partitions map[string]*partition
	// held is the size of all partitions' rows, and open the number of their files.
	held, open int
	// staged lists the batch's files, until it may have been committed.
	staged []move
}

// partition is one folder's share of a batch.
type partition struct {
	folder string
	rows   *batch.Builder
	held   int
	file   *stagedFile
	// picked lists its rows in the batch being written.
	picked []int32
}

func openSink(ctx context.Context, config connectors.SinkConfig) (connectors.Sink, error) {
	layout, err := newSinkLayout(config.Config)
	if err != nil {
		return nil, err
	}
	where, err := locate(ctx, config.Config)
	if err != nil {
		return nil, err
	}
	return newSink(ctx, where, layout, config)
}

func newSink(ctx context.Context, where location, layout *sinkLayout, config connectors.SinkConfig) (connectors.Sink, error) {
	claimed := newFolder(where, config)
	if err := claimed.claim(ctx, config.Written); err != nil {
		_ = where.store.Close()
		return nil, err
	}
	s := &sink{folder: claimed, sinkLayout: layout, config: config, opened: claimed.marker.Batch, fileSize: targetFileSize, heldLimit: maxHeld}
	s.lasting, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	return s, nil
}

func (s *sink) LastBatch() uint64 { return s.opened }

func (s *sink) Begin(ctx context.Context, number uint64) error {
	defer context.AfterFunc(ctx, s.cancel)()
	s.number, s.partitions = number, map[string]*partition{}
	if err := s.checkMarker(ctx); err != nil || s.config.Mode != connectors.Complete {
		return err
	}
	return s.create(s.partition(nil)) // even an empty result replaces the last
}

func (s *sink) partition(folder []byte) *partition {
	p := s.partitions[string(folder)]
	if p == nil {
		p = &partition{folder: string(folder), rows: batch.NewBuilder(types.Of(s.storedColumns))}
		s.partitions[p.folder] = p
	}
	return p
}

func (s *sink) Write(ctx context.Context, rows *batch.Batch) error {
	defer context.AfterFunc(ctx, s.cancel)()
	stored := batch.New(rows.N, rows.Pick(s.stored)...)
	if len(s.partitioned) == 0 {
		return s.write(s.partition(nil), stored)
	}
	for _, p := range s.route(rows) {
		part := stored
		if len(p.picked) < rows.N {
			part = stored.Take(p.picked)
		}
		p.picked = p.picked[:0]
		if longRun := part.N >= batch.Rows/4; !longRun || p.held > 0 || p.file == nil && s.open >= maxOpenFiles {
			p.rows.AppendBatch(part)
			p.held, s.held = p.held+part.Size(), s.held+part.Size()
		} else if err := s.write(p, part); err != nil {
			return err
		}
	}
	if s.held <= s.heldLimit {
		return nil
	}
	largestFirst := func(a, b *partition) int { return cmp.Or(b.held-a.held, cmp.Compare(a.folder, b.folder)) }
	for _, p := range slices.SortedFunc(maps.Values(s.partitions), largestFirst) {
		if err := s.drain(p, s.open < maxOpenFiles || p.file != nil); err != nil || s.held <= s.heldLimit/2 {
			return err
		}
	}
	return nil
}

// route notes each row in its partition, and returns those that got any.
func (s *sink) route(rows *batch.Batch) (touched []*partition) {
	var folder, text []byte
	var p *partition
	for row := range rows.N {
		if row > 0 && !slices.ContainsFunc(s.partitioned, func(i int) bool { return differsFromLast(rows.Columns[i], row) }) {
			p.picked = append(p.picked, int32(row))
			continue
		}
		folder = folder[:0]
		for _, i := range s.partitioned {
			folder = append(appendEscaped(folder, []byte(s.config.Columns[i].Name)), '=')
			if v := rows.Columns[i]; v.IsNull(row) {
				folder = append(folder, nullFolder...)
			} else {
				text = types.AppendText(text[:0], v.Type, v.Value(row), s.config.Settings)
				folder = appendEscaped(folder, text)
			}
			folder = append(folder, '/')
		}
		p = s.partition(folder)
		if p.picked = append(p.picked, int32(row)); len(p.picked) == 1 {
			touched = append(touched, p)
		}
	}
	return touched
}

// differsFromLast reports whether a value may be written differently from the one before it.
func differsFromLast(v *batch.Vector, row int) bool {
	switch {
	case v.IsNull(row) || v.IsNull(row-1):
		return true
	case len(v.Ints) > 0:
		return v.Ints[row] != v.Ints[row-1]
	default:
		return len(v.Offsets) == 0 || !bytes.Equal(v.Bytes(row), v.Bytes(row-1))
	}
}

// appendEscaped percent-encodes all but letters, digits and a few marks, and
// whatever would make a folder pass for hidden, or for that of NULL.
func appendEscaped(dst, text []byte) []byte {
	const hex = "0123456789ABCDEF"
	for i, b := range text {
		plain := b|0x20-'a' < 26 || b-'0' < 10 || b == '-' || b == '_' && i > 0 || b == '.' && string(text[i:]) != ".tmp"
		if plain {
			dst = append(dst, b)
		} else {
			dst = append(dst, '%', hex[b>>4], hex[b&0xf])
		}
	}
	return dst
}

// drain writes the rows that a partition holds.
func (s *sink) drain(p *partition, keepOpen bool) error {
	p.held, s.held = 0, s.held-p.held
	if err := s.write(p, p.rows.Finish()); err != nil || keepOpen {
		return err
	}
	return s.finish(p)
}

func (s *sink) write(p *partition, rows *batch.Batch) error {
	if rows.N == 0 {
		return nil
	}
	if p.file == nil {
		if err := s.create(p); err != nil {
			return err
		}
	}
	if err := p.file.rows.Write(rows); err != nil || p.file.size < s.fileSize || s.config.Mode == connectors.Complete {
		return s.explainWrite(s.path, err)
	}
	return s.finish(p)
}

func (s *sink) create(p *partition) error {
	base := fmt.Sprintf("%s-%010d-%04d", s.tag, s.number, len(s.staged))
	m := move{From: path.Join(privateFolder, base+".tmp"), To: p.folder + "part-" + base + s.extension()}
	if s.config.Mode == connectors.Complete {
		m.To = "result" + s.extension()
	}
	if err := checkFolderName(p.folder); err != nil {
		return err
	}
	out, err := s.store.Create(s.lasting, s.join(m.From))
	if err != nil {
		return s.explainWrite(s.join(m.From), err)
	}
	s.staged, s.open, p.file = append(s.staged, m), s.open+1, &stagedFile{name: s.join(m.From), out: out}
	p.file.rows, err = s.newRowWriter(p.file, s.config.Settings)
	return err
}

// checkFolderName refuses, before the commit, a name that no move could ever make.
func checkFolderName(folder string) error {
	const maxName, maxPath = 255, 800
	tooLong := len(folder) > maxPath
	for rest := folder; len(rest) > maxName && !tooLong; rest = path.Dir(rest) {
		tooLong = len(path.Base(rest)) > maxName
	}
	if tooLong {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "partition %.60q is too long to name a folder", folder)
	}
	return nil
}

func (s *sink) finish(p *partition) error {
	file := p.file
	if file == nil {
		return nil
	}
	p.file, s.open = nil, s.open-1
	return s.explainWrite(file.name, file.finish())
}

// Discard implements connectors.Discarder.
func (s *sink) Discard(ctx context.Context, after uint64) error { return s.discard(ctx, after) }

func (s *sink) Commit(ctx context.Context) error {
	defer context.AfterFunc(ctx, s.cancel)()
	for _, folder := range slices.Sorted(maps.Keys(s.partitions)) {
		if err := s.drain(s.partitions[folder], false); err != nil {
			return err
		}
	}
	moves := s.staged
	s.staged, s.partitions = nil, nil
	return s.commit(ctx, s.number, moves)
}

func (s *sink) Close() error {
	for _, p := range s.partitions {
		if p.file != nil {
			p.file.out.Abort()
		}
	}
	s.cancel()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.lasting), cleanupTimeout)
	defer cancel()
	for _, m := range s.staged {
		_ = s.store.Remove(ctx, s.join(m.From)) // the next opening removes any that stay
	}
	return s.store.Close()
}
