package wal

import (
	"context"
	"errors"

	"github.com/freshet-sql/freshet/checkpoint/internal/durable"
	"github.com/freshet-sql/freshet/checkpoint/internal/integrity"
	"github.com/freshet-sql/freshet/checkpoint/vfs"
)

// smallAppend is the size up to which zeros are written ahead. Beyond it, writing
// each byte twice costs more than the sync of the file's length that it saves.
const smallAppend = 32 << 10

var zeros [bufferSize]byte

func (l *localLog) Append(ctx context.Context, records []Record) (handles []Handle, err error) {
	err = l.change(ctx, func() error {
		if len(records) == 0 {
			return nil
		}
		if err := l.reserve.fill(); err != nil {
			return err
		}
		if l.activeSize() >= l.segmentSize {
			if err := l.roll(); err != nil {
				return err
			}
		}
		handles, err = l.append(records, encodedSize(records) <= smallAppend)
		return err
	})
	return handles, err
}

// AppendReserved spends no space on a new segment or on zeros.
func (l *localLog) AppendReserved(ctx context.Context, records []Record) (handles []Handle, err error) {
	err = l.change(ctx, func() error {
		if len(records) == 0 {
			return nil
		}
		return l.reserve.spend(encodedSize(records), func() error {
			handles, err = l.append(records, false)
			return err
		})
	})
	return handles, err
}

func encodedSize(records []Record) (size int64) {
	for _, record := range records {
		size += recordHeaderSize + int64(len(record.Data))
	}
	return size
}

// append writes and syncs records. If a write fails, it takes them back.
func (l *localLog) append(records []Record, zeroAhead bool) ([]Handle, error) {
	v := *l.current.Load()
	end := v.end + encodedSize(records)
	grows := end > l.active.limit
	handles, err := l.writeRecords(v.id, v.end, records)
	if err == nil && grows && zeroAhead {
		if err = l.active.write(zeros[:min(l.segmentSize, bufferSize)], end); vfs.IsFull(err) {
			err = nil // the zeros only save time
		}
	}
	if err != nil {
		return nil, errors.Join(err, durable.Uncertain(l.active.cut(v.end)))
	}
	if err := l.active.sync(); err != nil {
		return nil, err
	}
	v.end = end
	l.current.Store(&v)
	return handles, nil
}

// writeRecords gathers small records into few writes, and copies no large one.
func (l *localLog) writeRecords(id uint64, start int64, records []Record) ([]Handle, error) {
	handles := make([]Handle, len(records))
	position := start
	l.buffer = l.buffer[:0]
	for i, record := range records {
		h := header{
			position:    position,
			appendStart: start,
			length:      int64(len(record.Data)),
			time:        record.Time,
			endsAppend:  i == len(records)-1,
			dataSum:     integrity.Checksum(0, record.Data),
		}
		handles[i], position = makeHandle(id, h), h.end()
		l.buffer = h.appendTo(l.buffer, l.active.seed)
		var err error
		if h.length >= bufferSize {
			if err = l.flush(position - h.length); err == nil {
				err = l.active.write(record.Data, position-h.length)
			}
		} else if l.buffer = append(l.buffer, record.Data...); h.endsAppend || len(l.buffer) >= bufferSize {
			err = l.flush(position)
		}
		if err != nil {
			return nil, err
		}
	}
	return handles, nil
}

// flush writes out the buffer, whose last byte lies just before end.
func (l *localLog) flush(end int64) error {
	err := l.active.write(l.buffer, end-int64(len(l.buffer)))
	l.buffer = l.buffer[:0]
	return err
}
