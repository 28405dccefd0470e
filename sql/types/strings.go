package types

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/freshet-sql/freshet/sql/sqlerr"
)

const (
	maxNameLength = 63
	// maxExcerpt bounds the input that an error message quotes.
	maxExcerpt = 256
	uuidSize   = 16
)

// CheckText returns an error unless text is UTF-8 with no NUL.
func CheckText(text []byte) error {
	if utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 {
		return nil
	}
	for {
		r, size := utf8.DecodeRune(text)
		if r == 0 || r == utf8.RuneError && size == 1 {
			break
		}
		text = text[size:]
	}
	return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": %s`,
		fmt.Sprintf("% #x", string(text[:min(sequenceLength(text[0]), len(text))])))
}

// sequenceLength returns how long a UTF-8 sequence its first byte announces.
func sequenceLength(first byte) int {
	switch {
	case first&0xE0 == 0xC0:
		return 2
	case first&0xF0 == 0xE0:
		return 3
	case first&0xF8 == 0xF0:
		return 4
	}
	return 1
}

// excerpt makes input safe to quote in a message: short, valid and free of NUL.
func excerpt(text []byte) string {
	s := string(text[:min(len(text), maxExcerpt)])
	s = strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
	if len(text) > maxExcerpt {
		s += "..."
	}
	return s
}

func clipName(text []byte) []byte {
	if len(text) <= maxNameLength {
		return text
	}
	end := maxNameLength
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

// octalEscape reads the byte that \ooo at the start of text stands for.
func octalEscape(text []byte) (byte, bool) {
	if len(text) < 4 || text[0] != '\\' || text[1]-'0' > 3 || text[2]-'0' > 7 || text[3]-'0' > 7 {
		return 0, false
	}
	return (text[1]-'0')<<6 | (text[2]-'0')<<3 | (text[3] - '0'), true
}

// parseChar reads a "char", which is held as one byte, or none for zero.
func parseChar(text []byte) []byte {
	if c, ok := octalEscape(text); ok && len(text) == 4 {
		return bytes.TrimLeft([]byte{c}, "\x00")
	}
	return text[:min(len(text), 1)]
}

func appendChar(dst, char []byte) []byte {
	if len(char) == 1 && char[0] >= utf8.RuneSelf {
		return fmt.Appendf(dst, `\%03o`, char[0])
	}
	return append(dst, char...)
}

func parseBytea(text []byte) ([]byte, error) {
	if digits, ok := bytes.CutPrefix(text, []byte(`\x`)); ok {
		return parseHex(digits)
	}
	if bytes.IndexByte(text, '\\') < 0 {
		return text, nil
	}
	out := make([]byte, 0, len(text))
	for len(text) > 0 {
		c, escaped := octalEscape(text)
		switch {
		case escaped:
			out, text = append(out, c), text[4:]
		case text[0] != '\\':
			out, text = append(out, text[0]), text[1:]
		case len(text) > 1 && text[1] == '\\':
			out, text = append(out, '\\'), text[2:]
		default:
			return nil, sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type bytea")
		}
	}
	return out, nil
}

func hexDigit(c byte) (byte, bool) {
	if isDigit(c) {
		return c - '0', true
	}
	return c | 0x20 - 'a' + 10, c|0x20-'a' < 6
}

// parseHex reads pairs of digits, with white space allowed between pairs.
func parseHex(digits []byte) ([]byte, error) {
	out := make([]byte, 0, len(digits)/2)
	half := false
	for i, c := range digits {
		nibble, ok := hexDigit(c)
		switch {
		case !half && isSpace(c):
			continue
		case !ok:
			r, _ := utf8.DecodeRune(digits[i:])
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, `invalid hexadecimal digit: "%c"`, r)
		case half:
			out[len(out)-1] |= nibble
		default:
			out = append(out, nibble<<4)
		}
		half = !half
	}
	if half {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid hexadecimal data: odd number of digits")
	}
	return out, nil
}

func appendBytea(dst, b []byte) []byte { return hex.AppendEncode(append(dst, `\x`...), b) }

// parseUUID reads 32 digits, optionally in braces and with a hyphen after any group of four.
func parseUUID(text []byte) ([]byte, error) {
	rest := text
	if len(rest) > 1 && rest[0] == '{' && rest[len(rest)-1] == '}' {
		rest = rest[1 : len(rest)-1]
	}
	out := make([]byte, uuidSize)
	for i := 0; i < uuidSize; i += 2 {
		if i > 0 {
			rest = bytes.TrimPrefix(rest, []byte("-"))
		}
		if len(rest) < 4 {
			return nil, invalidSyntax(UUID, text)
		}
		if _, err := hex.Decode(out[i:], rest[:4]); err != nil {
			return nil, invalidSyntax(UUID, text)
		}
		rest = rest[4:]
	}
	if len(rest) > 0 {
		return nil, invalidSyntax(UUID, text)
	}
	return out, nil
}

func appendUUID(dst, id []byte) []byte {
	for i := range id {
		if i == 4 || i == 6 || i == 8 || i == 10 {
			dst = append(dst, '-')
		}
		dst = hex.AppendEncode(dst, id[i:i+1])
	}
	return dst
}
