package oracle

import (
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// generator makes up SQL. Every relation has the same five columns, so that any
// can be the input of any other. No expression can fail, and x always has two decimals.
type generator struct {
	*rand.Rand
	// appends favours the inputs and forms whose results can be final.
	appends bool
	// sinks are the queries so far, which later ones may read.
	sinks []*query
}

const columnNames = "k, v, s, x, ts"

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

// grammar lists what each <symbol> may stand for. A question mark is a relation's alias.
var grammar = map[string][]string{
	"k": {"?.k", "?.k", "?.k", "?.k", "?.k", "(?.k % 2)", "coalesce(?.k, 0)", "(?.v % 3)::int", "nullif(?.k, 1)"},
	"v": {"?.v", "?.v", "?.v", "?.v", "?.k::bigint", "(<v> + <k>)", "(<v> * 3 % 7)", "(-<k>)::bigint", "abs(<v>)", "length(<s>)::bigint",
		"coalesce(<v>, <v>)", "CASE WHEN <condition> THEN <v> ELSE <v> END", "greatest(<v>, <k>)", "(<v> / nullif(<k>, 0))", "<digit>::bigint", "?.x::bigint"},
	"s":  {"?.s", "?.s", "?.s", "?.s", "left(<s>, 1)", "(<s> || 'b')", "<k>::text", "coalesce(<s>, '')", "concat(<k>, <s>)", "CASE <k> WHEN 0 THEN 'a' WHEN 1 THEN <s> END"},
	"x":  {"?.x", "?.x", "?.x", "(<x> + <v>)", "(<x> - <x>)", "coalesce(<x>, 0.50)", "round(<x> / 3, 2)"},
	"ts": {"?.ts", "?.ts", "?.ts", "?.ts", "?.ts", "?.ts", "?.ts", "(?.ts + <span>)", "date_bin(<span>, ?.ts, '2020-01-01')"},
	"condition": {"<v> <compare> <v>", "<v> <compare> <digit>", "<k> <compare> <digit>", "<s> <compare> <s>", "<x> > 0", "<k> IS NOT NULL", "<v> IS NULL",
		"<k> IN (0, 2, <digit>)", "<k> NOT IN (1, <v>)", "<s> LIKE 'a%'", "<v> BETWEEN 0 AND 5", "<k> IS DISTINCT FROM <k>", "?.ts < '2020-01-01 00:00:20Z'",
		"(<condition> OR <condition>)", "(<condition> AND <condition>)", "NOT (<condition>)"},
	"row":     {"<k> AS k, <v> AS v, <s> AS s, <x> AS x, <ts> AS ts", "?.k, ?.v, ?.s, ?.x, ?.ts", "?.k, <v> AS v, ?.s, ?.x, ?.ts"},
	"where":   {"", "", "WHERE <condition>"},
	"and":     {"", "", "AND <condition>"},
	"compare": {"=", "<>", "<", "<=", ">", ">="},
	"digit":   {"0", "1", "2", "3"},
	"limit":   {"1", "1", "2", "3", "7"},
	"span":    {"INTERVAL '2 seconds'", "INTERVAL '5 seconds'", "INTERVAL '10 seconds'"},

	"way":   {"", "", "DESC", "NULLS FIRST", "DESC NULLS LAST"},
	"some":  {"?.v <way>", "?.ts", "?.ts <way>", "?.s <way>, ?.k", "?.x <way>"},
	"total": {"<some>, ?.k, ?.v, ?.s, ?.x, ?.ts"},

	"filter": {"", "", "", "FILTER (WHERE <condition>)"},
	"v of group": {"count(*) <filter>", "count(<v>)", "count(DISTINCT <v>) <filter>", "(sum(<v>) <filter>)::bigint", "sum(DISTINCT <k>)", "min(<v>) <filter>", "max(<v>)",
		"first(?.v ORDER BY <total>)", "last(?.v ORDER BY <total>)", "bit_or(<v>)", "(bool_and(<condition>))::int::bigint", "count(DISTINCT <s>)"},
	"s of group": {"min(<s>)", "max(<s>) <filter>", "md5(string_agg(?.s, ',' ORDER BY <total>))", "md5(array_agg(?.k ORDER BY <total>)::text)", "collect_set(<k>)::text", "NULL::text"},
	"x of group": {"sum(<x>) <filter>", "max(<x>)", "round(avg(<v>), 2)", "round(avg(<x>), 2)", "round(stddev(<v>), 2)", "round(var_pop(<x>) % 1000, 2)", "NULL::numeric"},
	"measures":   {"<v of group> AS v, <s of group> AS s, <x of group> AS x"},
	"having":     {"", "", "", "HAVING <v of group> <compare> <digit>"},

	"partition":  {"PARTITION BY ?.k", "PARTITION BY ?.k", "PARTITION BY ?.k, ?.s", "PARTITION BY ?.ts", ""},
	"rows start": {"UNBOUNDED PRECEDING", "2 PRECEDING", "1 PRECEDING"},
	"rows end":   {"CURRENT ROW", "CURRENT ROW", "1 PRECEDING", "2 FOLLOWING", "UNBOUNDED FOLLOWING"},
	"by peers": {"(<partition>)", "(<partition> ORDER BY <some>)", "(<partition> ORDER BY ?.ts)", "(<partition> ORDER BY ?.ts RANGE <span> PRECEDING)",
		"(<partition> ORDER BY ?.v <way> RANGE BETWEEN <digit> PRECEDING AND <digit> FOLLOWING)"},
	"by rows":      {"(<partition> ORDER BY <total> ROWS BETWEEN <rows start> AND <rows end>)", "(<partition> ORDER BY ?.ts, <total> ROWS <rows start>)"},
	"window":       {"<by peers>", "<by rows>"},
	"of neighbour": {"row_number()", "lag(?.v)", "lag(?.v, 2, ?.k::bigint)", "lead(?.v, <digit>)", "first_value(?.v)", "last_value(?.v)", "nth_value(?.v, 2)", "ntile(3)"},
	"v over": {"(<of neighbour> OVER <by rows>)::bigint", "rank() OVER <by peers>", "dense_rank() OVER <by peers>", "count(*) <filter> OVER <window>",
		"(sum(<v>) OVER <window>)::bigint", "min(<v>) OVER <window>", "max(<v>) <filter> OVER <window>", "(100 * cume_dist() OVER <by peers>)::bigint"},
	"ranking": {"row_number() OVER (<partition> ORDER BY <total>)", "rank() OVER (<partition> ORDER BY <some>)", "dense_rank() OVER (<partition> ORDER BY <some>)"},

	"join":  {"JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"},
	"equal": {"a.k = b.k", "a.k = b.k", "a.k = b.k", "a.k = b.v", "a.s = b.s", "a.k = b.k AND a.s = b.s", "a.k + 1 = b.k", "a.x = b.x", "a.ts = b.ts"},
	"near": {"b.ts BETWEEN a.ts AND a.ts + <span>", "b.ts BETWEEN a.ts - <span> AND a.ts + <span>", "a.ts > b.ts AND a.ts - b.ts < <span>",
		"b.ts > a.ts + INTERVAL '1 second' AND b.ts <= a.ts + <span>", "a.ts = b.ts"},
	"match": {"<equal> <and>", "<equal> <and>", "<equal> AND <near> <and>"},
	"pin":   {"?.k = <digit>", "?.v = <digit>", "?.k IS NULL", "?.s = 'a'", "?.k = ?.v", "?.k IS NOT NULL"},
	"not":   {"", "NOT"},
	"set":   {"UNION ALL", "UNION ALL", "UNION", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL"},
}

// A symbol may name the aliases that it is over, as in <v:a>; otherwise it inherits them.
var symbols = regexp.MustCompile(`<([a-z][a-z ]*)(?::([a-z]+))?>|\?`)

// expand replaces a template's symbols. aliases has a letter for each relation in scope.
func (g *generator) expand(template, aliases string) string {
	return symbols.ReplaceAllStringFunc(template, func(symbol string) string {
		if symbol == "?" {
			return string(aliases[g.IntN(len(aliases))])
		}
		parts := symbols.FindStringSubmatch(symbol)
		if parts[2] != "" {
			return g.expand(g.pick(grammar[parts[1]]...), parts[2])
		}
		return g.expand(g.pick(grammar[parts[1]]...), aliases)
	})
}

// values returns some rows for the five columns, at the given seconds.
func (g *generator) values(keys int, seconds ...int) string {
	rows := make([]string, len(seconds))
	orNull := func(value string) string { return g.pick(value, value, value, value, value, value, "NULL") }
	for i, second := range seconds {
		key := strconv.Itoa(g.IntN(max(keys, 4)))
		if keys == 0 {
			key = orNull(key)
		}
		rows[i] = "(" + strings.Join([]string{
			key, orNull(strconv.Itoa(g.IntN(8) - 2)), orNull(g.pick("'a'", "'b'", "'ab'", "''", "'é'")),
			orNull(g.pick("0", "1.5", "-2.25", "10")), "'" + moment(second) + "'",
		}, ", ") + ")"
	}
	return strings.Join(rows, ", ")
}

// moment returns a time some seconds into the history.
func moment(second int) string {
	return time.Date(2020, 1, 1, 0, 0, second, 0, time.UTC).Format(time.RFC3339)
}
