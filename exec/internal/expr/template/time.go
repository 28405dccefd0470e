// Package template reads and writes times and numbers by the templates of
// to_char, to_timestamp, to_date and to_number. Names and signs are those of
// the C locale.
package template

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/freshet-sql/freshet/sql/types"
)

// field is a part of a time that a template can name.
type field uint8

const (
	literal field = iota
	// An interval has none of the fields from era to zone.
	era
	monthName
	dayName
	weekday
	isoWeekday
	zoneName
	zoneHour
	zoneMinute
	zone

	year
	groupedYear
	isoYear
	century
	quarter
	month
	romanMonth
	weekOfYear
	weekOfMonth
	isoWeek
	day
	dayOfYear
	isoDayOfYear
	julianDay
	hour12
	hour24
	meridiem
	minute
	second
	secondOfDay
	fraction
	fieldCount
)

// keyword is a pattern of a template. Its width is a number's usual digits, or a name's letters.
type keyword struct {
	name  string
	field field
	width int
}

// keywords holds longer names before their prefixes. Each may also be in lower case.
var keywords = []keyword{
	{"A.D.", era, 4}, {"B.C.", era, 4}, {"AD", era, 2}, {"BC", era, 2},
	{"A.M.", meridiem, 4}, {"P.M.", meridiem, 4}, {"AM", meridiem, 2}, {"PM", meridiem, 2},
	{"MONTH", monthName, 9}, {"Month", monthName, 9}, {"MON", monthName, 3}, {"Mon", monthName, 3},
	{"DAY", dayName, 9}, {"Day", dayName, 9}, {"DY", dayName, 3}, {"Dy", dayName, 3},
	{"Y,YYY", groupedYear, 0}, {"YYYY", year, 4}, {"YYY", year, 3}, {"YY", year, 2}, {"Y", year, 1},
	{"IDDD", isoDayOfYear, 3}, {"ID", isoWeekday, 1}, {"IW", isoWeek, 2},
	{"IYYY", isoYear, 4}, {"IYY", isoYear, 3}, {"IY", isoYear, 2}, {"I", isoYear, 1},
	{"CC", century, 2}, {"Q", quarter, 1}, {"MM", month, 2}, {"RM", romanMonth, 4}, {"WW", weekOfYear, 2}, {"W", weekOfMonth, 1},
	{"DDD", dayOfYear, 3}, {"DD", day, 2}, {"D", weekday, 1}, {"J", julianDay, 1},
	{"HH24", hour24, 2}, {"HH12", hour12, 2}, {"HH", hour12, 2}, {"MI", minute, 2},
	{"SSSSS", secondOfDay, 1}, {"SSSS", secondOfDay, 1}, {"SS", second, 2}, {"MS", fraction, 3}, {"US", fraction, 6},
	{"FF1", fraction, 1}, {"FF2", fraction, 2}, {"FF3", fraction, 3}, {"FF4", fraction, 4}, {"FF5", fraction, 5}, {"FF6", fraction, 6},
	{"TZH", zoneHour, 2}, {"TZM", zoneMinute, 2}, {"TZ", zoneName, 0}, {"OF", zone, 0},
}

var (
	monthNames  = strings.Fields("January February March April May June July August September October November December")
	dayNames    = strings.Fields("Sunday Monday Tuesday Wednesday Thursday Friday Saturday")
	romanMonths = strings.Fields("I II III IV V VI VII VIII IX X XI XII")
)

// timeItem is a keyword with its modifiers, or one literal character.
type timeItem struct {
	keyword
	// text is the item as the template spells it.
	text string
	// compact is the prefix FM; translated is TM, which in the C locale only drops the padding of names.
	compact, translated bool
	// ordinal is the suffix, "TH" or "th", if there is one.
	ordinal string
	quoted  bool
}

// Time is a compiled template for dates, times and intervals.
type Time struct {
	items []timeItem
	// exactFrom is the item at which FX turns off the lenient reading of spaces and separators.
	exactFrom int
}

// CompileTime compiles a template. Whatever is no keyword is literal text.
func CompileTime(template string) *Time {
	t, s := &Time{exactFrom: len(template)}, scanner{template}
	for s.rest != "" {
		if s.skip("FX", "fx") != "" {
			t.exactFrom = min(t.exactFrom, len(t.items))
			continue
		}
		prefix := strings.ToUpper(s.skip("FM", "fm", "TM", "tm"))
		if item, ok := s.timeKeyword(); ok {
			item.compact, item.translated = prefix == "FM", prefix == "TM"
			if item.ordinal = s.skip("TH", "th"); item.ordinal == "" {
				s.skip("SP") // reserved by PostgreSQL, where it has no effect
			}
			t.items = append(t.items, item)
			continue
		}
		text, quoted := s.literal()
		for _, r := range text {
			t.items = append(t.items, timeItem{text: string(r), quoted: quoted})
		}
	}
	return t
}

// IsEmpty reports whether the template has nothing in it.
func (t *Time) IsEmpty() bool { return len(t.items) == 0 }

// Resolution returns a number of microseconds such that the text changes only at its multiples.
func (t *Time) Resolution() int64 {
	for _, item := range t.items {
		if item.field == fraction {
			return 1
		}
	}
	return types.MicrosPerSecond
}

// scanner holds the unread part of a template or an input.
type scanner struct{ rest string }

// skip reads and returns the first of the prefixes that is there.
func (s *scanner) skip(prefixes ...string) string {
	for _, prefix := range prefixes {
		if strings.HasPrefix(s.rest, prefix) {
			s.rest = s.rest[len(prefix):]
			return prefix
		}
	}
	return ""
}

func (s *scanner) next() string {
	_, size := utf8.DecodeRuneInString(s.rest)
	char := s.rest[:size]
	s.rest = s.rest[size:]
	return char
}

func (s *scanner) timeKeyword() (timeItem, bool) {
	for _, k := range keywords {
		if text := s.skip(k.name, strings.ToLower(k.name)); text != "" {
			return timeItem{keyword: k, text: text}, true
		}
	}
	return timeItem{}, false
}

// literal reads one character, or a string in double quotes.
func (s *scanner) literal() (text string, quoted bool) {
	if s.skip(`\"`) != "" {
		return `"`, false
	}
	if s.skip(`"`) == "" {
		return s.next(), false
	}
	var inside strings.Builder
	for s.rest != "" && s.skip(`"`) == "" {
		if len(s.rest) > 1 {
			s.skip(`\`)
		}
		inside.WriteString(s.next())
	}
	return inside.String(), true
}

func isDigit(s string) bool { return s != "" && s[0] >= '0' && s[0] <= '9' }

// appendPadded writes n with at least width digits.
func appendPadded(dst []byte, n int64, width int) []byte {
	if n < 0 {
		dst, n = append(dst, '-'), -n
	}
	for rest := n / 10; width > 1; width, rest = width-1, rest/10 {
		if rest == 0 {
			dst = append(dst, '0')
		}
	}
	return strconv.AppendInt(dst, n, 10)
}

func appendSpaces(dst []byte, n int) []byte {
	for range n {
		dst = append(dst, ' ')
	}
	return dst
}

// appendCased writes an ASCII word in the case of a keyword: upper, lower, or as it stands.
func appendCased(dst []byte, word, keyword string) []byte {
	lower, upper := keyword[0] >= 'a', keyword[1] < 'a'
	for i := range len(word) {
		switch b := word[i]; {
		case lower && b >= 'A' && b <= 'Z', !lower && upper && b >= 'a' && b <= 'z':
			dst = append(dst, b^('a'^'A'))
		default:
			dst = append(dst, b)
		}
	}
	return dst
}

// ordinalSuffix returns the English suffix of a number's digits.
func ordinalSuffix[T string | []byte](digits T) string {
	last := digits[len(digits)-1]
	if last < '1' || last > '3' || len(digits) > 1 && digits[len(digits)-2] == '1' {
		return "th"
	}
	return [...]string{"st", "nd", "rd"}[last-'1']
}
