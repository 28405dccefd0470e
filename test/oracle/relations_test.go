package oracle

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// dialect is whose SQL to write. They differ only where Freshet goes beyond PostgreSQL.
type dialect int

const (
	ours dialect = iota + 1
	theirs
)

// relation is a SELECT over other relations, or the name of one.
type relation struct {
	// template has @0, @1 .. for the inputs, and ‹ours¦theirs› where the dialects differ.
	template string
	inputs   []*relation
	// sink is set when the relation is another query's result.
	sink *query
	// size is roughly how many rows there can be.
	size int
}

var (
	alternatives = regexp.MustCompile(`‹([^¦]*)¦([^›]*)›`)
	placeholders = regexp.MustCompile(`@\d`)
)

func inDialect(template string, d dialect) string {
	return alternatives.ReplaceAllString(template, "${"+strconv.Itoa(int(d))+"}")
}

// text returns the relation as it would stand in FROM.
func (r *relation) text(d dialect) string {
	switch {
	case r.sink != nil && d == theirs:
		return r.sink.root.text(d)
	case !strings.Contains(r.template, " "):
		return r.template
	}
	return "(" + placeholders.ReplaceAllStringFunc(inDialect(r.template, d), func(p string) string { return r.inputs[p[1]-'0'].text(d) }) + ")"
}

// statement returns the relation as a query.
func (r *relation) statement(d dialect) string {
	text := r.text(d)
	if inner, ok := strings.CutPrefix(text, "("); ok {
		return strings.Join(strings.Fields(strings.TrimSuffix(inner, ")")), " ")
	}
	return "SELECT * FROM " + text
}

// reads returns the queries whose sinks the relation reads, at any remove.
func (r *relation) reads() (list []*query) {
	if r.sink != nil {
		return append(r.sink.root.reads(), r.sink)
	}
	for _, input := range r.inputs {
		list = append(list, input.reads()...)
	}
	return list
}

// form is one way to make a relation from others.
type form struct {
	template string
	// growth is how the size follows from the inputs'.
	growth func(sizes []int) int
	// changes says that the result is seldom final.
	changes bool
}

func same(sizes []int) int { return sizes[0] }

func summed(sizes []int) int { return sizes[0] + sizes[len(sizes)-1] }

func paired(sizes []int) int { return sizes[0] * sizes[len(sizes)-1] / 4 }

func tripled(sizes []int) int { return 3 * sizes[0] }

func reduced(sizes []int) int { return min(sizes[0], 20) }

const (
	timed  = "WITH w AS (SELECT * FROM @0 r WHERE ts IS NOT NULL) "
	timed2 = "WITH w AS (SELECT * FROM @0 r WHERE ts IS NOT NULL), z AS (SELECT * FROM @1 r WHERE ts IS NOT NULL) "
)

// hop is the rows of a relation in each of their fixed windows.
func hop(relation string, slide, size int) string {
	call := fmt.Sprintf("HOP(%s, ts, INTERVAL '%d seconds', INTERVAL '%d seconds')", relation, slide, size)
	if slide == size {
		call = fmt.Sprintf("TUMBLE(%s, ts, INTERVAL '%d seconds')", relation, size)
	}
	return fmt.Sprintf(`‹%[1]s¦(SELECT %[2]s.*, window_start, window_start + INTERVAL '%[4]d s' AS window_end FROM %[2]s, generate_series(
		date_bin('%[3]d s', ts, '1970-01-01'), ts - INTERVAL '%[4]d s' + INTERVAL '1 us', INTERVAL '-%[3]d s') window_start)›`, call, relation, slide, size)
}

// session is the rows of w in their sessions, by k.
const session = `‹SESSION(w, ts, INTERVAL '3 seconds', k)¦(
	SELECT *, min(ts) OVER s AS window_start, max(ts) OVER s + INTERVAL '3 s' AS window_end FROM (
		SELECT *, count(*) FILTER (WHERE starts) OVER (PARTITION BY k ORDER BY ts) AS n FROM (
			SELECT *, ts - lag(ts) OVER (PARTITION BY k ORDER BY ts) > INTERVAL '3 s' AS starts FROM w) r) r
	WINDOW s AS (PARTITION BY k, n))›`

var forms = slices.Concat(plainForms, joinForms, keyForms, subqueryForms, nestedForms,
	windowForms(hop("w", 5, 5)), windowForms(hop("w", 2, 6)), windowForms(hop("w", 4, 10))[:2], windowForms(session))

var plainForms = []form{
	{"SELECT <row> FROM @0 a WHERE <condition>", same, false},
	{"SELECT <row> FROM @0 a <where>", same, false},
	{"SELECT * FROM @0 a WHERE ts > now() - INTERVAL '200 years'", same, true},
	{"SELECT a.k, <measures>, max(a.ts) AS ts FROM @0 a <where> GROUP BY a.k <having>", reduced, true},
	{"SELECT a.k % 2 AS k, <v of group> AS v, a.s, <x of group> AS x, min(a.ts) AS ts FROM @0 a GROUP BY 1, a.s <having>", reduced, true},
	{"SELECT max(a.k) AS k, <measures>, max(a.ts) AS ts FROM @0 a <where> <having>", reduced, true},
	{"SELECT a.k, <measures>, a.ts FROM @0 a GROUP BY a.k, a.ts <having>", same, false},
	{"SELECT DISTINCT <row> FROM @0 a", same, false},
	{"SELECT DISTINCT <k> AS k, 0::bigint AS v, <s> AS s, 0.00 AS x, NULL::timestamptz AS ts FROM @0 a", reduced, false},
	{"SELECT DISTINCT ON (a.k) * FROM @0 a <where> ORDER BY a.k, <total>", reduced, true},
	{"SELECT DISTINCT ON (a.ts, a.k) * FROM @0 a ORDER BY a.ts, a.k, <total>", same, false},
	{"SELECT * FROM @0 a ORDER BY <total> LIMIT <limit>", reduced, true},
	{"SELECT * FROM @0 a <where> ORDER BY <total> LIMIT <limit> OFFSET <digit>", reduced, true},
	{"SELECT k, n AS v, s, x, ts FROM (SELECT *, <ranking> AS n FROM @0 a) r WHERE n <= <limit>", same, false},
	{"SELECT k, v, s, x, ts FROM (SELECT *, <ranking> AS n FROM @0 a) a WHERE n <compare> <limit> <and>", same, false},
	{"SELECT a.k, <v over> AS v, a.s, a.x, a.ts FROM @0 a <where>", same, false},
	{"SELECT a.k, <v over> AS v, max(a.s) OVER <by peers> AS s, sum(a.x) OVER <by peers> AS x, a.ts FROM @0 a", same, false},
	{"SELECT a.k, n AS v, a.s, a.x, a.ts FROM @0 a, generate_series(1::bigint, a.v % 4) n", tripled, false},
	{"SELECT n::int AS k, a.v, e AS s, a.x, a.ts FROM @0 a LEFT JOIN unnest(string_to_array(a.s, 'b')) WITH ORDINALITY u (e, n) ON true", tripled, false},
	{"SELECT unnest(ARRAY[a.k, 1]) AS k, a.v, jsonb_array_elements(jsonb_build_array(a.s, a.v, 1))::text AS s, a.x, a.ts FROM @0 a", tripled, false},
	{"SELECT <row> FROM @0 a <set> SELECT <row> FROM @1 a", summed, false},
	{"SELECT * FROM @0 a <set> SELECT * FROM @1 a", summed, false},
	{"WITH c AS (SELECT * FROM @0 a) SELECT * FROM c a <where> <set> SELECT * FROM c a WHERE <condition>", summed, false},
	{"SELECT 0 AS k, v, s, x, ts FROM @0 a UNION ALL SELECT 1, v, s, x, ts FROM @1 a", summed, false},
}

var joinForms = []form{
	{"SELECT <row:ab> FROM @0 a <join> @1 b ON <match:ab> <where:ab>", paired, false},
	{"SELECT <row:ab> FROM @0 a <join> @1 b ON <match:ab>", paired, false},
	{"SELECT a.k, b.v, a.s, b.x, <ts:ab> AS ts FROM @0 a <join> @1 b ON a.k = b.k AND <near> <and:ab>", paired, false},
	{"SELECT <row:ab> FROM @0 a JOIN @1 b ON <near>", paired, false},
	{"SELECT k, <v:ab> AS v, b.s, a.x, a.ts FROM @0 a <join> @1 b USING (k)", paired, false},
	{"SELECT <row:ab> FROM @0 a LEFT JOIN @1 b ON a.k IS NOT DISTINCT FROM b.k <and:ab>", paired, true},
	{"SELECT <row:ab> FROM @0 a LEFT JOIN @1 b ON a.v > b.v + 3", paired, true},
	{"SELECT <row:abc> FROM @0 a, dimension c, @1 b WHERE <equal> AND c.k = b.k <and:abc>", paired, false},
	{"SELECT <row:abc> FROM @0 a <join> @1 b ON <equal> <join> dimension c ON c.k = <k:ab> <where:abc>", paired, true},
	{"WITH c AS (SELECT * FROM @0 a) SELECT <row:ab> FROM c a <join> c b ON <match:ab>", paired, false},
	{"SELECT a.k, <v:ab> AS v, b.s, a.x, a.ts FROM @0 a JOIN ‹LOOKUP(dimension)¦dimension› b ON <equal> <and:ab>", same, false},
	{"SELECT a.k, <v:ab> AS v, b.s, b.x, a.ts FROM @0 a LEFT JOIN ‹LOOKUP(dimension)¦dimension› b ON a.k = b.k <and:ab>", same, false},
	{"SELECT a.k, a.v, b.s, a.x, a.ts FROM @0 a <join> (VALUES (0, 'zero'), (1, 'one'), (1, NULL)) b (k, s) ON a.k = b.k", summed, false},
	{timed2 + "SELECT a.k, b.v, b.s, a.x, a.window_start AS ts FROM " + hop("w", 5, 5) + " a <join> " + hop("z", 5, 5) + " b ON a.k = b.k AND a.window_start = b.window_start", paired, false},
	{timed2 + "SELECT a.k, b.v, b.s, a.x, b.window_end AS ts FROM " + hop("w", 2, 6) + " a <join> " + hop("z", 2, 6) + " b ON <equal> AND a.window_end = b.window_end", paired, false},
	{timed2 + "SELECT k, v, s, x, window_end AS ts FROM " + hop("w", 5, 5) + " a WHERE <not> EXISTS (SELECT FROM " + hop("z", 5, 5) + " b WHERE a.k = b.k AND a.window_end = b.window_end)", same, false},
}

var subqueryForms = []form{
	{"SELECT * FROM @0 a WHERE <not> EXISTS (SELECT FROM @1 b WHERE <match:ab>)", same, false},
	{"SELECT * FROM @0 a WHERE <not> EXISTS (SELECT FROM @1 b WHERE a.k = b.k AND <near>)", same, false},
	{"SELECT * FROM @0 a WHERE <condition> OR <not> EXISTS (SELECT FROM @1 b WHERE <equal> <and:b>)", same, true},
	{"SELECT * FROM @0 a WHERE <k> <not> IN (SELECT <k:b> FROM @1 b <where:b>)", same, false},
	{"SELECT * FROM @0 a WHERE <v> <not> IN (SELECT b.v FROM @1 b WHERE <equal>)", same, true},
	{"SELECT * FROM @0 a WHERE (a.k, a.s) <not> IN (SELECT b.k, b.s FROM @1 b <where:b>)", same, true},
	{"SELECT a.k, (a.v IN (SELECT b.v FROM @1 b <where:ab>))::int::bigint AS v, a.s, a.x, a.ts FROM @0 a", same, true},
	{"SELECT * FROM @0 a WHERE a.v <compare> ALL (SELECT b.v FROM @1 b <where:ab>)", same, true},
	{"SELECT * FROM @0 a WHERE a.v <compare> ANY (SELECT b.v FROM @1 b <where:ab>)", same, true},
	{"SELECT * FROM @0 a WHERE a.v <compare> (SELECT <v of group:b> FROM @1 b <where:b>)", same, true},
	{"SELECT a.k, (SELECT <v of group:b> FROM @1 b WHERE <match:ab> <having:b>) AS v, a.s, a.x, a.ts FROM @0 a", same, true},
	{"SELECT a.k, a.v, (SELECT b.s FROM @1 b WHERE <equal> ORDER BY <total:b> LIMIT 1) AS s, a.x, a.ts FROM @0 a", same, true},
	{"SELECT <row:ab> FROM @0 a LEFT JOIN LATERAL (SELECT * FROM @1 b WHERE <equal> ORDER BY <total:b> LIMIT <limit>) b ON true", tripled, true},
	{"SELECT a.k, b.v, b.s, b.x, a.ts FROM @0 a, LATERAL (SELECT <measures:b> FROM @1 b WHERE <match:ab>) b", same, true},
}

// keyForms tempt the planner to claim a key that does not hold.
var keyForms = []form{
	{"SELECT <k:ab> AS k, <v:ab> AS v, b.s, a.x, b.ts FROM " + byKey("@0") + " a <join> " + byKey("@1") + " b ON <equal> <and:ab> <where:ab>", paired, true},
	{"SELECT coalesce(a.k, b.k) AS k, b.v, a.s, a.x, b.ts FROM " + byKey("@0") + " a <join> " + byKey("@1") + " b ON a.k = b.k <and:ab>", summed, true},
	{"SELECT b.k, a.v, b.s, a.x, b.ts FROM keyed_table a <join> " + byKey("@0") + " b ON <equal> WHERE <pin:ab>", paired, true},
	{"SELECT a.k, b.v, b.s, a.x, a.ts FROM @0 a <join> (SELECT k, 1::bigint AS v, coalesce(s, 'c') AS s FROM @1 b WHERE <pin:b>) b ON a.k = b.k <and:a>", paired, true},
	{"SELECT a.k, b.v, a.s, a.x, a.ts FROM keyed_stream a <join> (SELECT count(*) AS v, max(k) AS k FROM @0 b) b ON a.k = b.k", same, true},
	{"SELECT a.k, <measures>, max(a.ts) AS ts FROM @0 a WHERE <pin> OR <pin> GROUP BY a.k, a.s", reduced, true},
	{"SELECT a.k, <measures>, max(a.ts) AS ts FROM @0 a WHERE <pin> GROUP BY a.k, a.v", reduced, true},
	{"SELECT <row> FROM " + byKey("@0") + " a WHERE <pin> <set> SELECT <row> FROM keyed_table a <where>", summed, true},
}

func byKey(relation string) string {
	return "(SELECT k, count(*) AS v, min(s) AS s, max(x) AS x, max(ts) AS ts FROM " + relation + " r GROUP BY k)"
}

// nestedForms put subqueries where they are hardest to turn into joins.
var nestedForms = []form{
	{"SELECT * FROM @0 a WHERE <not> EXISTS (SELECT FROM @1 b WHERE <equal> AND <not> EXISTS (SELECT FROM dimension c WHERE c.k = <k:ab> <and:abc>))", same, true},
	{"SELECT * FROM @0 a WHERE a.v <not> IN (SELECT <v of group:b> FROM @1 b WHERE <condition:ab> GROUP BY b.s)", same, true},
	{"SELECT * FROM @0 a WHERE <not> EXISTS (SELECT FROM @1 b <join> dimension c ON b.k = c.k WHERE <equal> <and:abc>)", same, true},
	{"SELECT * FROM @0 a WHERE <not> EXISTS (SELECT count(*) FROM @1 b WHERE <equal> <having:b>)", same, true},
	{"SELECT * FROM @0 a WHERE <not> EXISTS (SELECT DISTINCT b.v FROM @1 b WHERE <condition:ab> OFFSET <digit>)", same, true},
	{"SELECT a.k, <measures>, max(a.ts) AS ts FROM @0 a GROUP BY a.k HAVING count(*) <compare> (SELECT count(*) FROM @1 b WHERE b.k <compare> a.k)", reduced, true},
	{"SELECT a.k, sum((SELECT count(*) + a.v FROM @1 b WHERE <equal>))::bigint AS v, NULL::text AS s, 0.00 AS x, max(a.ts) AS ts FROM @0 a GROUP BY a.k", reduced, true},
	{"SELECT a.k, CASE WHEN <condition> THEN (SELECT c.v FROM keyed_table c WHERE c.k = <k>) ELSE (SELECT count(*) FROM @1 b) END AS v, a.s, a.x, a.ts FROM @0 a", same, true},
	{"SELECT a.k, b.v, b.s, a.x, a.ts FROM @0 a LEFT JOIN LATERAL (SELECT coalesce(b.v, a.v, 9) AS v, b.s FROM @1 b WHERE <match:ab>) b ON <condition:a>", paired, true},
	{"SELECT a.k, b.v, a.s, a.x, a.ts FROM @0 a, LATERAL (SELECT rank() OVER (ORDER BY b.v) AS v FROM @1 b WHERE <equal>) b", paired, true},
	{"SELECT a.k, b.v, b.s, a.x, a.ts FROM @0 a LEFT JOIN LATERAL (SELECT count(*) AS v, b.s FROM @1 b WHERE <condition:ab> GROUP BY b.s) b ON b.v > 1", tripled, true},
}

func windowForms(windows string) []form {
	return []form{
		{timed + "SELECT a.k, <measures>, window_start AS ts FROM " + windows + " a <where> GROUP BY window_start, a.k <having>", same, false},
		{timed + "SELECT 0 AS k, <measures>, window_end AS ts FROM " + windows + " a GROUP BY window_start, window_end", same, false},
		{timed + "SELECT a.k, <measures>, window_end AS ts FROM " + windows + " a GROUP BY a.k, window_start, window_end", same, false},
		{timed + "SELECT k, v, s, x, window_start AS ts FROM " + windows + " a <where>", tripled, false},
		{timed + "SELECT DISTINCT ON (window_start) k, v, s, x, window_start AS ts FROM " + windows + " a ORDER BY window_start, <total>", same, false},
		{timed + "SELECT DISTINCT k, 0::bigint AS v, s, 0.00 AS x, window_end AS ts FROM " + windows + " a WHERE window_start > '2020-01-01 00:00:02Z'", same, false},
	}
}

// maxRows keeps results small enough to compare quickly.
const maxRows = 1500

func (g *generator) relation(depth int) *relation {
	for depth > 0 {
		f := forms[g.IntN(len(forms))]
		if g.appends && f.changes {
			continue
		}
		r := &relation{template: g.expand(f.template, "a")}
		var sizes []int
		for i := 0; strings.Contains(f.template, "@"+strconv.Itoa(i)); i++ {
			r.inputs = append(r.inputs, g.relation(depth-1-g.IntN(2)))
			sizes = append(sizes, r.inputs[i].size)
		}
		if r.size = f.growth(sizes); r.size <= maxRows {
			return r
		}
	}
	return g.leaf()
}

func (g *generator) leaf() *relation {
	switch {
	case len(g.sinks) > 0 && g.oneIn(6):
		q := g.sinks[g.IntN(len(g.sinks))]
		return &relation{template: q.name, sink: q, size: q.root.size}
	case g.appends:
		return &relation{template: g.pick(streams...), size: 25}
	default:
		return &relation{template: g.pick(slices.Concat(streams, changing)...), size: 20}
	}
}

// smaller returns the relations that are r with one part taken out.
func (r *relation) smaller() []*relation {
	list := slices.Clone(r.inputs)
	if r.sink != nil {
		list = append(list, r.sink.root)
	}
	for i, input := range r.inputs {
		for _, replacement := range input.smaller() {
			variant := *r
			variant.inputs = slices.Clone(r.inputs)
			variant.inputs[i] = replacement
			list = append(list, &variant)
		}
	}
	return list
}
