package parser

import (
	pg "github.com/pganalyze/pg_query_go/v6"
	pgparser "github.com/pganalyze/pg_query_go/v6/parser"
	"google.golang.org/protobuf/encoding/protowire"
)

// token is a token of PostgreSQL's scanner, at text[start:end].
type token struct {
	start, end int32
	kind       pg.Token
	keyword    pg.KeywordKind
}

// The scanner names punctuation by its code.
const (
	openParen    = pg.Token('(')
	closeParen   = pg.Token(')')
	openBracket  = pg.Token('[')
	closeBracket = pg.Token(']')
	comma        = pg.Token(',')
	dot          = pg.Token('.')
	semicolon    = pg.Token(';')
	minus        = pg.Token('-')
)

// The numbers of the fields of pg.ScanResult and pg.ScanToken.
const (
	tokensField  = 2
	startField   = 1
	endField     = 2
	kindField    = 4
	keywordField = 5
)

// scan returns the tokens of text, without comments. It reads the scanner's
// message itself because pg.Scan allocates for every token.
func scan(text string) ([]token, error) {
	if err := checkText(text); err != nil {
		return nil, err
	}
	message, err := pgparser.ScanToProtobuf(text)
	if err != nil {
		return nil, libraryError(err, text)
	}
	tokens := make([]token, 0, len(message)/8)
	for len(message) > 0 {
		field, kind, tagSize := protowire.ConsumeTag(message)
		size := tagSize + protowire.ConsumeFieldValue(field, kind, message[tagSize:])
		if field == tokensField {
			body, _ := protowire.ConsumeBytes(message[tagSize:])
			if t := decodeToken(body); t.kind != pg.Token_SQL_COMMENT && t.kind != pg.Token_C_COMMENT {
				tokens = append(tokens, t)
			}
		}
		message = message[size:]
	}
	return tokens, nil
}

func decodeToken(message []byte) (t token) {
	for len(message) > 0 {
		field, _, tagSize := protowire.ConsumeTag(message)
		value, size := protowire.ConsumeVarint(message[tagSize:])
		switch field {
		case startField:
			t.start = int32(value)
		case endField:
			t.end = int32(value)
		case kindField:
			t.kind = pg.Token(value)
		case keywordField:
			t.keyword = pg.KeywordKind(value)
		}
		message = message[tagSize+size:]
	}
	return t
}
