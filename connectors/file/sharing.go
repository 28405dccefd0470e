package file

import (
	"container/list"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/exec/batch"
)

// maxShared bounds the decoded bytes that wait for slower queries, over all streams.
const maxShared = 48 << 20

// exchange lets the queries on a stream decode each range of a file once.
//
// The first to reach a range decodes every column that any of them reads, and
// leaves the vectors for those that have yet to get there. Nobody is held back:
// one that falls too far behind finds nothing, and decodes for itself. Only
// ranges with no faulty record are shared, so whether a query rejects a row
// still depends on its own columns alone.
type exchange struct {
	mu      sync.Mutex
	circles map[string]*circle
	// oldest lists every circle's *share, and bytes is their size.
	oldest list.List
	bytes  int
}

// circle is the sources that make the same values of the same bytes.
type circle struct {
	key     string
	members []*member
	shares  map[rangeKey]*share
}

// member is one source's place in a circle.
type member struct {
	exchange *exchange
	circle   *circle
	ledger   *ledger
	// read lists the declared columns that it reads.
	read []int
}

// rangeKey names a range of one version of a file.
type rangeKey struct {
	path, version  string
	size, from, to int64
}

// share is a decoded range.
type share struct {
	circle  *circle
	key     rangeKey
	columns []int
	// rows holds the columns once decoded is closed. It is nil if the range cannot be shared.
	rows    *batch.Batch
	decoded chan struct{}

	// The exchange's lock guards the rest. place is nil once the share is dropped.
	awaited []*member
	place   *list.Element
	bytes   int
}

func (x *exchange) join(config connectors.SourceConfig, read *ledger) (*member, error) {
	columns, err := json.Marshal(config.Columns)
	if err != nil {
		return nil, err
	}
	key := fmt.Sprintf("%q %q %s %q", config.FileRoot, config.Options, columns, config.Settings.Location())
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.circles[key] == nil {
		x.circles[key] = &circle{key: key, shares: map[rangeKey]*share{}}
	}
	m := &member{exchange: x, circle: x.circles[key], ledger: read}
	m.read = slices.DeleteFunc(slices.Clone(config.Read), func(column int) bool { return column < 0 })
	m.circle.members = append(m.circle.members, m)
	return m, nil
}

func (m *member) leave() {
	x, c := m.exchange, m.circle
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, s := range c.shares {
		m.pass(s)
	}
	if c.members = without(c.members, m); len(c.members) == 0 && x.circles[c.key] == c {
		delete(x.circles, c.key)
	}
}

func without(members []*member, m *member) []*member {
	return slices.DeleteFunc(members, func(other *member) bool { return other == m })
}

// shared returns a range's rows, with the declared columns that it lists, or nil if the
// caller has to decode for itself. If the member is the first there, it calls decode.
func (m *member) shared(key rangeKey, decode func(columns []int) *batch.Batch) (*batch.Batch, []int) {
	s, first := m.claim(key)
	if s == nil {
		return nil, nil
	}
	if first {
		m.exchange.fill(s, decode)
	}
	<-s.decoded
	return s.rows, s.columns
}

func (m *member) claim(key rangeKey) (s *share, first bool) {
	x, c := m.exchange, m.circle
	x.mu.Lock()
	defer x.mu.Unlock()
	if s = c.shares[key]; s != nil {
		m.pass(s)
		if slices.ContainsFunc(m.read, func(column int) bool { return !slices.Contains(s.columns, column) }) {
			return nil, false // the member joined after the columns were chosen
		}
		return s, false
	}
	var awaited []*member
	columns := slices.Clone(m.read)
	for _, other := range c.members {
		if other != m && other.ledger.awaits(key.path, key.from) {
			awaited, columns = append(awaited, other), append(columns, other.read...)
		}
	}
	if awaited == nil {
		return nil, false
	}
	slices.Sort(columns)
	s = &share{circle: c, key: key, columns: slices.Compact(columns), decoded: make(chan struct{}), awaited: awaited}
	c.shares[key], s.place = s, x.oldest.PushBack(s)
	return s, true
}

// pass notes that the member needs a share no longer.
func (m *member) pass(s *share) {
	if s.awaited = without(s.awaited, m); len(s.awaited) == 0 {
		m.exchange.drop(s)
	}
}

func (x *exchange) fill(s *share, decode func(columns []int) *batch.Batch) {
	// overhead keeps shares that hold no rows from being free.
	const overhead = 1 << 10
	defer close(s.decoded)
	bytes := overhead
	if s.rows = decode(s.columns); s.rows != nil {
		bytes += s.rows.Size()
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if s.place != nil {
		s.bytes, x.bytes = bytes, x.bytes+bytes
	}
	for x.bytes > maxShared {
		x.drop(x.oldest.Front().Value.(*share))
	}
}

func (x *exchange) drop(s *share) {
	x.oldest.Remove(s.place)
	delete(s.circle.shares, s.key)
	s.place, x.bytes = nil, x.bytes-s.bytes
}
