package pattern

import (
	"errors"
	"iter"
	"regexp"
	"regexp/syntax"
	"unicode/utf8"

	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// Regexp is one of PostgreSQL's regular expressions, run by Go's engine, which
// takes linear time and so has no back references or look-around.
type Regexp struct {
	// Global says that the flags asked for every match.
	Global bool

	fromStart *regexp.Regexp
	// afterChar first steps over one character, so that anchors and word
	// boundaries see what precedes a search that starts inside the text.
	afterChar *regexp.Regexp
	clue      clue
}

// CompileRegexp compiles an expression with the flags of regexp_match and its kin.
func CompileRegexp(expression, flags string) (*Regexp, error) {
	var t translator
	for _, flag := range flags {
		if !t.setFlag(flag) {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid regular expression option: %q", string(flag))
		}
	}
	source, err := t.translate(expression)
	if err != nil {
		return nil, err
	}
	re := &Regexp{Global: t.global, clue: clueOf(source)}
	if re.fromStart, err = regexp.Compile(source); err != nil {
		return nil, syntaxError(err)
	}
	if re.afterChar, err = regexp.Compile("(?s:.)(" + source + ")"); err != nil {
		return nil, syntaxError(err)
	}
	if !t.hasLazy {
		re.fromStart.Longest()
		re.afterChar.Longest()
	}
	return re, nil
}

var syntaxProblems = map[syntax.ErrorCode]string{
	syntax.ErrMissingParen:          "parentheses () not balanced",
	syntax.ErrUnexpectedParen:       "parentheses () not balanced",
	syntax.ErrMissingRepeatArgument: "quantifier operand invalid",
	syntax.ErrInvalidRepeatOp:       "quantifier operand invalid",
	syntax.ErrInvalidRepeatSize:     "invalid repetition count(s)",
	syntax.ErrInvalidCharRange:      "invalid character range",
}

func syntaxError(err error) error {
	if cause, ok := errors.AsType[*syntax.Error](err); ok && syntaxProblems[cause.Code] != "" {
		return invalid(syntaxProblems[cause.Code])
	}
	return invalid(err.Error())
}

func invalid(problem string) error {
	return sqlerr.New(sqlerr.InvalidRegularExpression, "invalid regular expression: %s", problem)
}

// Groups returns the number of capturing groups.
func (re *Regexp) Groups() int { return re.fromStart.NumSubexp() }

// Match reports whether s holds a match.
func (re *Regexp) Match(s string) bool {
	from := re.clue.earliest(s, 0)
	if from <= 0 {
		return from == 0 && re.fromStart.MatchString(s)
	}
	_, size := utf8.DecodeLastRuneInString(s[:from])
	return re.afterChar.MatchString(s[from-size:])
}

// Match holds the byte offsets at which a match, and then each of its groups,
// starts and ends. They are -1 for a group that took no part.
type Match []int

// Group returns group n of a match in s, or all of the match for 0.
func (m Match) Group(s string, n int) (text string, ok bool) {
	if 2*n >= len(m) || m[2*n] < 0 {
		return "", false
	}
	return s[m[2*n]:m[2*n+1]], true
}

// Find returns the first match that starts at or after a byte offset, or nil.
func (re *Regexp) Find(s string, from int) Match {
	if from > len(s) {
		return nil
	}
	if from = re.clue.earliest(s, from); from < 0 {
		return nil
	} else if from == 0 {
		return re.fromStart.FindStringSubmatchIndex(s)
	}
	_, size := utf8.DecodeLastRuneInString(s[:from])
	m := re.afterChar.FindStringSubmatchIndex(s[from-size:])
	if m == nil {
		return nil
	}
	for i, offset := range m {
		if offset >= 0 {
			m[i] += from - size
		}
	}
	return m[2:]
}

// All yields the matches from a byte offset on. Unlike Go's, they include an
// empty match right after another.
func (re *Regexp) All(s string, from int) iter.Seq[Match] {
	return func(yield func(Match) bool) {
		for m := re.Find(s, from); m != nil && yield(m); m = re.Find(s, from) {
			if from = m[1]; m[0] == m[1] {
				_, size := utf8.DecodeRuneInString(s[from:])
				from += max(size, 1)
			}
		}
	}
}
