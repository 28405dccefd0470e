package pattern

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// translator rewrites PostgreSQL's syntax of regular expressions as Go's.
type translator struct {
	global, ignoreCase, literal, expanded bool
	// stopAtNewline keeps "." and negated brackets off newlines; anchorLines
	// lets "^" and "$" match at them.
	stopAtNewline, anchorLines bool
	// hasLazy is set by a non-greedy quantifier, which rules out the longest match.
	hasLazy bool

	rest string
	out  strings.Builder
}

// classes holds the insides of a bracket for each named class.
var classes = map[string]string{
	"alpha": `\pL`, "upper": `\p{Lu}`, "lower": `\p{Ll}`, "digit": `0-9`, "alnum": `\pL0-9`, "word": `\pL0-9_`,
	"space": `\s\v\x{2000}-\x{2006}\x{2008}-\x{200a}\x{2028}\x{2029}\x{3000}`, "blank": ` \t`, "punct": `\pP\pS`,
	"xdigit": `[:xdigit:]`, "cntrl": `\p{Cc}`, "ascii": `[:ascii:]`, "print": `\PC`, "graph": `\pL\pM\pN\pP\pS`,
}

var (
	classEscapes      = map[rune]string{'d': "digit", 's': "space", 'w': "word"}
	characterEscapes  = map[rune]rune{'a': '\a', 'b': '\b', 'B': '\\', 'e': 0x1b, 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v', '0': 0}
	constraintEscapes = map[rune]string{'A': `\A`, 'Z': `\z`, 'y': `\b`, 'Y': `\B`, 'm': `\b`, 'M': `\b`}
	hexEscapes        = map[rune]*regexp.Regexp{
		'x': regexp.MustCompile(`^[[:xdigit:]]+`), 'u': regexp.MustCompile(`^[[:xdigit:]]{4}`), 'U': regexp.MustCompile(`^[[:xdigit:]]{8}`),
	}
	embeddedFlags = regexp.MustCompile(`^\(\?([a-z]+)\)`)
	lookAround    = regexp.MustCompile(`^\?<?[=!]`)
	bound         = regexp.MustCompile(`^\d+(,\d*)?}`)
)

func (t *translator) setFlag(flag rune) (known bool) {
	switch flag {
	case 'g':
		t.global = true
	case 'i', 'c':
		t.ignoreCase = flag == 'i'
	case 'x', 't':
		t.expanded = flag == 'x'
	case 'q':
		t.literal = true
	case 'n', 'm', 'p', 'w', 's':
		t.stopAtNewline, t.anchorLines = flag != 'w' && flag != 's', flag != 'p' && flag != 's'
	default:
		return false
	}
	return true
}

func (t *translator) translate(expression string) (string, error) {
	t.rest = expression
	if err := t.readPrefixes(); err != nil {
		return "", err
	}
	if t.literal {
		t.out.WriteString(regexp.QuoteMeta(t.rest))
		t.rest = ""
	}
	for t.rest != "" {
		if err := t.item(); err != nil {
			return "", err
		}
	}
	modes := ""
	for i, on := range []bool{t.ignoreCase, t.anchorLines, !t.stopAtNewline} {
		if on {
			modes += "(?" + "ims"[i:i+1] + ")"
		}
	}
	return modes + t.out.String(), nil
}

// readPrefixes reads the directors and options that may open an expression.
func (t *translator) readPrefixes() error {
	if t.literal = t.literal || t.skip("***="); t.literal {
		return nil
	}
	t.skip("***:")
	if m := embeddedFlags.FindStringSubmatch(t.rest); m != nil {
		t.skip(m[0])
		for _, flag := range m[1] {
			if flag == 'g' || !t.setFlag(flag) {
				return invalid("invalid embedded option")
			}
		}
	}
	return nil
}

func (t *translator) skip(prefix string) (found bool) {
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

func (t *translator) next() rune {
	r, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return r
}

func (t *translator) item() error {
	switch r := t.next(); {
	case r == '\\':
		return t.escape(false)
	case r == '[':
		return t.bracket()
	case r == '(' && lookAround.MatchString(t.rest):
		return sqlerr.Unsupported("look-ahead or look-behind in a regular expression")
	case r == '(' && t.skip("?:"):
		t.out.WriteString("(?:")
	case r == '(' && t.skip("?#"):
		_, t.rest, _ = strings.Cut(t.rest, ")")
	case r == '(' && t.skip("?"):
		return invalid("quantifier operand invalid")
	case r == '{' && t.rest != "" && unicode.IsDigit(rune(t.rest[0])):
		return t.bounded()
	case r == '*' || r == '+' || r == '?':
		t.quantifier(string(r))
	case t.expanded && r == '#':
		_, t.rest, _ = strings.Cut(t.rest, "\n")
	case !t.expanded || !unicode.IsSpace(r):
		t.out.WriteRune(r)
	}
	return nil
}

func (t *translator) quantifier(text string) {
	t.out.WriteString(text)
	if t.skip("?") {
		t.hasLazy = true
		t.out.WriteByte('?')
	}
}

func (t *translator) bounded() error {
	counts := bound.FindString(t.rest)
	if counts == "" {
		return invalid("braces {} not balanced")
	}
	t.skip(counts)
	if counts == "1,1}" && t.skip("?") {
		t.makeAllLazy()
	} else {
		t.quantifier("{" + counts)
	}
	return nil
}

// makeAllLazy handles "{1,1}?", which asks that what precedes it be as short as it can.
func (t *translator) makeAllLazy() {
	before := t.out.String()
	t.out.Reset()
	t.out.WriteString("(?U)" + before + "(?-U)")
	t.hasLazy = true
}

func (t *translator) escape(inBracket bool) error {
	if t.rest == "" {
		return invalid(`invalid escape \ sequence`)
	}
	r := t.next()
	class, isClass := classEscapes[unicode.ToLower(r)]
	character, isCharacter := characterEscapes[r]
	switch {
	case isClass && inBracket && unicode.IsUpper(r):
		t.out.WriteString(`\` + string(r))
	case isClass && inBracket:
		t.out.WriteString(classes[class])
	case isClass && unicode.IsUpper(r):
		t.out.WriteString("[^" + classes[class] + "]")
	case isClass:
		t.out.WriteString("[" + classes[class] + "]")
	case isCharacter:
		t.character(character)
	case constraintEscapes[r] != "" && !inBracket:
		t.out.WriteString(constraintEscapes[r])
	case hexEscapes[r] != nil:
		return t.hexCharacter(hexEscapes[r].FindString(t.rest))
	case r >= '1' && r <= '9':
		return sqlerr.Unsupported("a back reference in a regular expression")
	case r < utf8.RuneSelf && unicode.IsLetter(r):
		return invalid(`invalid escape \ sequence`)
	default:
		t.character(r)
	}
	return nil
}

func (t *translator) hexCharacter(digits string) error {
	code, err := strconv.ParseInt(digits, 16, 32)
	if err != nil {
		return invalid(`invalid escape \ sequence`)
	}
	t.skip(digits)
	t.character(rune(code))
	return nil
}

func (t *translator) character(r rune) { fmt.Fprintf(&t.out, `\x{%x}`, r) }

func (t *translator) bracket() error {
	if t.skip("[:<:]]") || t.skip("[:>:]]") {
		t.out.WriteString(`\b`)
		return nil
	}
	t.out.WriteByte('[')
	if t.skip("^") {
		t.out.WriteByte('^')
		if t.stopAtNewline {
			t.out.WriteString(`\n-\n`)
		}
	}
	if t.skip("]") {
		t.character(']')
	}
	for !t.skip("]") {
		if err := t.bracketItem(); err != nil {
			return err
		}
	}
	t.out.WriteByte(']')
	return nil
}

func (t *translator) bracketItem() error {
	switch {
	case t.rest == "":
		return invalid("brackets [] not balanced")
	case t.skip(`\`):
		return t.escape(true)
	case t.skip("[:"):
		name, rest, _ := strings.Cut(t.rest, ":]")
		if classes[name] == "" {
			return invalid("invalid character class")
		}
		if t.rest = rest; t.ignoreCase && (name == "upper" || name == "lower") {
			name = "alpha"
		}
		t.out.WriteString(classes[name])
	case t.skip("[.") || t.skip("[="):
		return sqlerr.Unsupported("a collating element in a regular expression")
	default:
		t.out.WriteRune(t.next())
	}
	return nil
}
