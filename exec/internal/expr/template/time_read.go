package template

import (
	"strconv"
	"strings"

	"github.com/freshet-sql/freshet/sql/sqlerr"
)

const whitespace = " \t\n\r\v\f"

// timeReader collects the fields of one input. As in PostgreSQL, a field that is 0 counts as absent.
type timeReader struct {
	scanner
	values [fieldCount]int64
	// skipped counts the spaces and separators passed over that the template has not accounted for.
	skipped int
	// afterMinus says that the last separator passed over was "-", which a zone may claim as its sign.
	afterMinus bool

	twelveHour, iso, gregorian, shortYear bool
	zoneSign                              int64
	precision                             int
}

func badInput(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidDatetimeFormat, format, args...)
}

func (r *timeReader) read(t *Time) error {
	for i := 0; i < len(t.items) && r.rest != ""; i++ {
		item, lenient := &t.items[i], i < t.exactFrom
		if lenient && (item.field != literal || i == 0) {
			r.skipSpaces()
		}
		if item.field == literal {
			r.readLiteral(item, lenient)
			continue
		}
		if err := r.readField(item, t.isDelimited(i)); err != nil {
			return err
		}
		if r.skipped = 0; lenient {
			r.skipSpaces()
		}
	}
	if r.iso && r.gregorian {
		return badInput("invalid combination of date conventions").
			WithHint("Do not mix Gregorian and ISO week date conventions in a formatting template.")
	}
	return nil
}

// isDelimited reports whether the number at item i may have any length, because no digit follows it.
func (t *Time) isDelimited(i int) bool {
	if t.items[i].compact || t.items[i].ordinal != "" || i+1 == len(t.items) {
		return true
	}
	switch next := t.items[i+1]; next.field {
	case literal:
		return !isDigit(next.text)
	case era, meridiem, monthName, dayName, romanMonth, zoneHour, zoneName, zone:
		return true
	default:
		return false
	}
}

func (r *timeReader) skipSpaces() {
	rest := strings.TrimLeft(r.rest, whitespace)
	r.rest, r.skipped = rest, r.skipped+len(r.rest)-len(rest)
}

// isSeparator reports whether s starts with an ASCII character that is no letter or digit.
func isSeparator(s string) bool {
	return s != "" && s[0] < 0x7F && !isDigit(s) && (s[0]|0x20 < 'a' || s[0]|0x20 > 'z')
}

func (r *timeReader) readLiteral(item *timeItem, lenient bool) {
	switch separator := !item.quoted && isSeparator(item.text); {
	case !lenient:
		r.next()
	case separator && isSeparator(r.rest):
		r.afterMinus = r.next() == "-"
	case separator || r.skipped > 0:
		r.skipped--
	default:
		r.next()
	}
}

func (r *timeReader) readField(item *timeItem, delimited bool) error {
	r.noteConvention(item.field)
	value, err := r.readValue(item, delimited)
	if err != nil {
		return err
	}
	if item.ordinal != "" {
		r.next()
		r.next()
	}
	target := item.field
	switch item.field {
	case groupedYear, isoYear:
		target = year
	case monthName, romanMonth:
		target = month
	case hour12:
		target = hour24
	case isoWeekday:
		target, value = weekday, value%7+1
	case dayName:
		target = weekday
	}
	if known := r.values[target]; known != 0 && known != value {
		return badInput(`conflicting values for "%s" field in formatting string`, item.text)
	}
	r.values[target] = value
	return nil
}

func (r *timeReader) noteConvention(f field) {
	switch f {
	case isoYear, isoWeek, isoWeekday, isoDayOfYear:
		r.iso = true
	case year, groupedYear, month, monthName, romanMonth, weekOfYear, weekOfMonth, day, dayOfYear, weekday:
		r.gregorian = true
	case hour12, meridiem:
		r.twelveHour = true
	}
}

func (r *timeReader) readValue(item *timeItem, delimited bool) (int64, error) {
	switch item.field {
	case zoneName, zone:
		return 0, sqlerr.New(sqlerr.FeatureNotSupported, `formatting field "%s" is only supported in to_char`, item.text)
	case era, meridiem:
		names := pairs[item.field][item.width/4]
		position, err := r.readName(item, names[:])
		return position - 1, err
	case monthName:
		return r.readName(item, monthNames)
	case dayName:
		return r.readName(item, dayNames)
	case romanMonth:
		return r.readName(item, romanMonths)
	case groupedYear:
		return r.readGroupedYear(item)
	case zoneHour, zoneMinute:
		r.readZoneSign(item.field)
	}
	n, digits, err := r.readNumber(item, delimited)
	switch item.field {
	case fraction:
		if item.name[0] == 'F' {
			r.precision = item.width
		}
		unit := 6
		if item.name == "MS" {
			unit = 3
		}
		n *= powersOfTen[6-min(digits, unit)]
	case year, isoYear:
		if r.shortYear = item.width == 2; item.width < 4 && digits < 4 {
			n = nearestYear(n)
		}
	}
	return n, err
}

// nearestYear completes a year of under four digits to the one nearest 2020.
func nearestYear(n int64) int64 {
	switch {
	case n < 70, n >= 100 && n < 520:
		return n + 2000
	case n < 100:
		return n + 1900
	default:
		return n + 1000
	}
}

func (r *timeReader) readZoneSign(f field) {
	negative := f == zoneHour && r.afterMinus
	if f == zoneHour {
		if sign := r.skip("+", "-", " "); sign != "" {
			negative = sign == "-"
		}
	}
	if negative {
		r.zoneSign = -1
	} else if r.zoneSign == 0 {
		r.zoneSign = 1
	}
}

// readName reads the longest of the names, in any case, and returns its position from 1.
func (r *timeReader) readName(item *timeItem, names []string) (position int64, err error) {
	length := 0
	for i, name := range names {
		name = name[:min(len(name), item.width)]
		if len(name) > length && strings.EqualFold(name, r.rest[:min(len(name), len(r.rest))]) {
			position, length = int64(i+1), len(name)
		}
	}
	if length == 0 {
		word, _, _ := strings.Cut(r.rest, " ")
		return 0, badInput(`invalid value "%s" for "%s"`, word, item.text).
			WithDetail("The given value did not match any of the allowed values for this field.")
	}
	r.rest = r.rest[length:]
	return position, nil
}

func (r *timeReader) readGroupedYear(item *timeItem) (int64, error) {
	thousands, _, err := r.readNumber(item, true)
	if err != nil || r.skip(",") == "" {
		return 0, badInput(`invalid input string for "Y,YYY"`)
	}
	rest, _, err := r.readNumber(&timeItem{keyword: keyword{width: 3}, text: item.text}, false)
	return thousands*1000 + rest, err
}

// readNumber returns a number and the characters that it took.
func (r *timeReader) readNumber(item *timeItem, delimited bool) (n int64, length int, err error) {
	text, width := strings.TrimLeft(r.rest, whitespace), item.width
	if item.field == secondOfDay {
		width = len(item.name)
	}
	spaces, shown := len(r.rest)-len(text), strings.ToValidUTF8(text[:min(len(text), width)], "")
	if !delimited && len(text) < width {
		return 0, 0, badInput(`source string too short for "%s" formatting field`, item.text).
			WithHint(`If your source string is not fixed-width, try using the "FM" modifier.`)
	}
	if !delimited {
		text = text[:width]
	}
	s := scanner{text}
	s.skip("+", "-")
	length = len(text) - len(strings.TrimLeft(s.rest, "0123456789"))
	if !isDigit(s.rest) || !delimited && length < width {
		return 0, 0, badInput(`invalid value "%s" for "%s"`, shown, item.text).WithDetail("Value must be an integer.")
	}
	if n, err = strconv.ParseInt(text[:length], 10, 32); err != nil {
		return 0, 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, `value for "%s" in source string is out of range`, item.text)
	}
	r.rest = r.rest[spaces+length:]
	return n, spaces + length, nil
}
