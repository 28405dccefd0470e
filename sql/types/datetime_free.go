package types

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/freshet-sql/freshet/sql/sqlerr"
)

const (
	// offsetLimit is the least number of seconds that is too great for a zone's offset.
	offsetLimit = 16 * 3600
	// maxMomentLength bounds the text of a date, time or interval.
	maxMomentLength = 256
)

// The ways in which the text of a date, time or interval can be wrong. The
// entry points word them, since only they know the type and the whole text.
var (
	errFormat      = errors.New("bad format")
	errFieldRange  = errors.New("field out of range")
	errOffsetRange = errors.New("offset out of range")
)

func describeMomentError(err error, t Type, text []byte) error {
	switch {
	case errors.Is(err, errFormat):
		name := strings.TrimSuffix(t.Base().String(), " without time zone")
		return sqlerr.New(sqlerr.InvalidDatetimeFormat, `invalid input syntax for type %s: "%s"`, name, excerpt(text))
	case errors.Is(err, errOffsetRange):
		return sqlerr.New(sqlerr.InvalidTimeZoneDisplacement, `time zone displacement out of range: "%s"`, excerpt(text))
	case !errors.Is(err, errFieldRange):
		return err
	case t.ID == IntervalID:
		return sqlerr.New(sqlerr.IntervalFieldOverflow, `interval field value out of range: "%s"`, excerpt(text))
	}
	return sqlerr.New(sqlerr.DatetimeFieldOverflow, `date/time field value out of range: "%s"`, excerpt(text))
}

var (
	monthNames = []string{"january", "february", "march", "april", "may", "june",
		"july", "august", "september", "october", "november", "december"}
	noiseWords = []string{"at", "on", "ad", "sun", "sunday", "mon", "monday", "tue", "tues", "tuesday", "wed", "weds",
		"wednesday", "thu", "thur", "thurs", "thursday", "fri", "friday", "sat", "saturday"}
	specialDays = map[string]int64{"epoch": 0, "infinity": Infinity, "+infinity": Infinity, "-infinity": NegInfinity}
)

// monthNumber returns 0 if word names no month.
func monthNumber(word string) int {
	return 1 + slices.IndexFunc(monthNames, func(name string) bool {
		return word == name || word == name[:3] || word == "sept" && name == "september"
	})
}

// datePart is a number in a date. Its width tells a year from a day.
type datePart struct{ value, width int }

// momentParser reads the fields of a date and time in any order that PostgreSQL's DateStyle "ISO, MDY" allows.
type momentParser struct {
	cursor
	moment
	timeOnly   bool
	parts      [3]datePart
	partCount  int
	namedMonth int
	reading    clockReading
	hasClock   bool
	meridiem   string
	bc         bool
}

func parseFreeForm(t Type, text []byte) (moment, error) {
	if len(text) > maxMomentLength {
		return moment{}, describeMomentError(errFormat, t, text)
	}
	p := momentParser{cursor: cursor{strings.ToLower(string(trimSpace(text)))}, timeOnly: t.ID == TimeID}
	if days, ok := specialDays[p.rest]; ok && !p.timeOnly {
		return moment{days: days, hasOffset: true}, nil
	}
	if err := p.parse(); err != nil {
		return moment{}, describeMomentError(err, t, text)
	}
	return p.moment, nil
}

func (p *momentParser) parse() error {
	for p.skipSeparators() {
		var err error
		switch c := p.peek(0); {
		case isDigit(c):
			err = p.numericField()
		case isLetter(c):
			err = p.wordField()
		case c == '+' || c == '-':
			err = p.offsetField()
		default:
			err = errFormat
		}
		if err != nil {
			return err
		}
	}
	if p.timeOnly && !p.hasClock {
		return errFormat
	}
	if err := p.resolveClock(); err != nil || p.timeOnly && p.partCount == 0 {
		return err
	}
	return p.resolveDate()
}

// hasDate reports whether the date is complete. A year and a three-digit day of the year make one.
func (p *momentParser) hasDate() bool {
	if p.partCount == 2 {
		return p.namedMonth != 0 || p.parts[0].width > 2 && p.parts[1].width == 3
	}
	return p.partCount == 3
}

func (p *momentParser) numericField() error {
	start := p.cursor
	n, width := p.number()
	switch {
	case p.peek(0) == ':':
		p.cursor = start
		return p.setClock(p.readClock())
	case n > math.MaxInt32:
		return errFieldRange
	case (p.hasDate() || p.timeOnly && p.peek(0) != '-') && (width == 4 || width == 6):
		if width == 4 {
			n *= 100
		}
		fraction, _ := p.fraction()
		return p.setClock(clockReading{hour: n / 10000, minute: n / 100 % 100, second: n % 100, micro: fractionMicros(fraction)})
	case p.hasDate():
		return errFormat
	case width >= 6 && p.partCount == 0 && p.namedMonth == 0 && p.peek(0) != '-':
		p.parts = [3]datePart{{int(n / 10000), width - 4}, {int(n / 100 % 100), 2}, {int(n % 100), 2}}
		p.partCount = 3
		if width == 6 { // YYMMDD: put it in the order that a short year has
			p.parts = [3]datePart{p.parts[1], p.parts[2], p.parts[0]}
		}
		return nil
	}
	p.parts[p.partCount] = datePart{int(n), width}
	if p.partCount++; p.hasDate() && p.peek(0) == '-' { // a fourth part, not an offset
		return errFormat
	}
	p.skipDateSeparator()
	return nil
}

func (p *momentParser) skipDateSeparator() {
	if c := p.peek(0); !p.hasDate() && (c == '-' || c == '/' || c == '.') {
		p.skip(c)
	}
}

func (p *momentParser) setClock(r clockReading) error {
	if p.hasClock {
		return errFormat
	}
	p.reading, p.hasClock = r, true
	return nil
}

func (p *momentParser) wordField() error {
	start := p.cursor
	word := p.take(isLetter)
	switch month := monthNumber(word); {
	case month != 0 && p.namedMonth == 0 && !p.hasDate():
		p.namedMonth = month
		p.skipDateSeparator()
	case (word == "am" || word == "pm") && p.meridiem == "":
		p.meridiem = word
	case word == "bc" && !p.bc:
		p.bc = true
	case word == "allballs":
		return p.setClock(clockReading{})
	case word == "now", word == "today", word == "tomorrow", word == "yesterday":
		return sqlerr.Unsupported(`the date/time value "%s"`, word).
			WithDetail("It would read differently when a batch is replayed.").WithHint("Use now() or current_date.")
	case word == "t" && isDigit(p.peek(0)), slices.Contains(noiseWords, word):
	default:
		p.cursor = start
		return p.zoneField()
	}
	return nil
}

func (p *momentParser) zoneField() error {
	name := p.take(func(c byte) bool { return isLetter(c) || isDigit(c) || strings.IndexByte("/_+-:", c) >= 0 })
	zone, err := LookupZone(name)
	switch {
	case err != nil && strings.Contains(name, "/"):
		return err
	case err != nil, p.zone != nil, p.hasOffset:
		return errFormat
	}
	p.zone = zone
	return nil
}

func (p *momentParser) offsetField() error {
	sign := p.sign()
	p.take(isSpace)
	digits := p.take(func(c byte) bool { return isDigit(c) || c == ':' })
	seconds, ok := parseOffset(digits)
	switch {
	case digits == "", p.zone != nil, p.hasOffset:
		return errFormat
	case !ok, seconds >= offsetLimit:
		return errOffsetRange
	}
	p.offset, p.hasOffset = sign*int64(seconds), true
	return nil
}

func (p *momentParser) resolveClock() error {
	hour := p.reading.hour
	if p.meridiem != "" {
		if hour > 12 {
			return errFieldRange
		}
		if hour %= 12; p.meridiem == "pm" {
			hour += 12
		}
	}
	micros, ok := p.reading.withinHour()
	p.clock = hour*MicrosPerHour + micros
	if !ok || hour > 24 || p.clock > MicrosPerDay {
		return errFieldRange
	}
	return nil
}

func (p *momentParser) resolveDate() error {
	if !p.hasDate() {
		if month := p.parts[0]; p.namedMonth == 0 && month.width <= 2 && month.value > 12 {
			return errFieldRange
		}
		return errFormat
	}
	var year datePart
	var month, day int
	first, second, third := p.parts[0], p.parts[1], p.parts[2]
	switch yearFirst := first.width > 2; {
	case p.namedMonth != 0 && yearFirst:
		year, month, day = first, p.namedMonth, second.value
	case p.namedMonth != 0:
		year, month, day = second, p.namedMonth, first.value
	case p.partCount == 2:
		year, month, day = first, 1, 1
	case yearFirst:
		year, month, day = first, second.value, third.value
	default:
		year, month, day = third, first.value, second.value
	}
	y, ok := p.resolveYear(year)
	if !ok || month < 1 || month > 12 || day < 1 || day > DaysInMonth(y, month) {
		return errFieldRange
	}
	p.days = DaysFromCivil(y, month, day)
	if p.partCount == 2 && p.namedMonth == 0 {
		if second.value < 1 || second.value > 366 {
			return errFormat
		}
		p.days += int64(second.value - 1)
	}
	return nil
}

// resolveYear applies the era, and reads a short year as one from 1970 to 2069.
func (p *momentParser) resolveYear(year datePart) (int, bool) {
	switch {
	case p.bc:
		return 1 - year.value, year.value > 0
	case year.width <= 2:
		return 1970 + (year.value+30)%100, true
	}
	return year.value, year.value > 0
}
