package parser

import (
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// maxIdentifierSize is the length in bytes at which PostgreSQL cuts a name.
const maxIdentifierSize = 63

// foldIdentifier returns the name that a word or a quoted identifier spells.
func foldIdentifier(spelling string) string {
	var name string
	if spelling[0] == '"' {
		name = strings.ReplaceAll(spelling[1:len(spelling)-1], `""`, `"`)
	} else {
		name = strings.Map(lowerASCII, spelling)
	}
	if len(name) <= maxIdentifierSize {
		return name
	}
	size := maxIdentifierSize
	for !utf8.RuneStart(name[size]) {
		size--
	}
	return name[:size]
}

func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}

// QuoteIdentifier returns name as SQL spells it, in quotes only if it needs them.
func QuoteIdentifier(name string) string {
	plain := name != "" && (name[0] < '0' || name[0] > '9') &&
		strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
	if plain {
		i, found := slices.BinarySearchFunc(keywords(), name, func(k Keyword, word string) int {
			return strings.Compare(k.Word, word)
		})
		if !found || keywords()[i].Category == 'U' {
			return name
		}
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// QuoteLiteral returns text as a string constant.
func QuoteLiteral(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// Keyword is a keyword of the grammar.
type Keyword struct {
	Word string
	// Category is as in pg_get_keywords: 'U' is unreserved, 'C' cannot name a
	// function or type, 'T' can name only those, and 'R' is reserved.
	Category byte
}

// Keywords returns the grammar's keywords in order.
func Keywords() []Keyword { return slices.Clone(keywords()) }

// keywords asks the scanner which of its tokens' names are keywords, so that
// the list cannot drift from the grammar.
var keywords = sync.OnceValue(func() []Keyword {
	var words []string
	for name := range pg.Token_value {
		words = append(words, strings.ToLower(strings.TrimSuffix(name, "_P")))
	}
	slices.Sort(words)
	words = slices.Compact(words)
	tokens, err := scan(strings.Join(words, " "))
	if err != nil {
		panic(err)
	}
	var list []Keyword
	for i, t := range tokens {
		if t.keyword != pg.KeywordKind_NO_KEYWORD {
			list = append(list, Keyword{words[i], "UCTR"[t.keyword-pg.KeywordKind_UNRESERVED_KEYWORD]})
		}
	}
	return list
})
