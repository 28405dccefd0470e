package types

import (
	"bytes"
	"time"

	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// moment is what the text of a date or time says.
type moment struct {
	// days may be an infinity.
	days, clock int64
	// zone, or else offset if hasOffset, is the time zone that the text names.
	zone      *time.Location
	offset    int64
	hasOffset bool
}

func parseMoment(t Type, text []byte) (moment, error) {
	if m, ok := parseISO(text); ok {
		return m, nil
	}
	return parseFreeForm(t, text)
}

// parseDate reads a date.
func parseDate(text []byte) (int64, error) {
	m, err := parseMoment(Date, text)
	if err == nil && CheckDate(m.days) != nil {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, `date out of range: "%s"`, excerpt(text))
	}
	return m.days, err
}

func parseTime(text []byte) (int64, error) {
	m, err := parseFreeForm(Time, text)
	return m.clock, err
}

// parseTimestamp reads a timestamp. As in PostgreSQL, a zone in the text is checked and ignored.
func parseTimestamp(text []byte) (int64, error) {
	m, err := parseMoment(Timestamp, text)
	if err != nil {
		return 0, err
	}
	return m.timestamp(0, nil, text)
}

// parseTimestampTZ reads a timestamptz, in the session's zone unless the text names one.
func parseTimestampTZ(text []byte, s *Settings) (int64, error) {
	m, err := parseMoment(TimestampTZ, text)
	if err != nil {
		return 0, err
	}
	if m.zone == nil && !m.hasOffset {
		m.zone = s.Location()
	}
	return m.timestamp(m.offset, m.zone, text)
}

func (m *moment) timestamp(offset int64, zone *time.Location, text []byte) (int64, error) {
	if IsInfinite(m.days) {
		return m.days, nil
	}
	ts, ok := makeTimestamp(m.days, m.clock-offset*MicrosPerSecond, zone)
	if !ok {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, `timestamp out of range: "%s"`, excerpt(text))
	}
	return ts, nil
}

// twoDigits returns a number too large for any field unless both bytes are digits.
func twoDigits(a, b byte) int {
	if !isDigit(a) || !isDigit(b) {
		return 1 << 20
	}
	return int(a-'0')*10 + int(b-'0')
}

// parseISO is the fast path, for YYYY-MM-DD[ HH:MM:SS[.F][Z|+HH[[:]MM]]]. It
// leaves all else, errors included, to parseFreeForm.
func parseISO(text []byte) (m moment, ok bool) {
	if len(text) < 10 || text[4] != '-' || text[7] != '-' {
		return m, false
	}
	year := twoDigits(text[0], text[1])*100 + twoDigits(text[2], text[3])
	month, day := twoDigits(text[5], text[6]), twoDigits(text[8], text[9])
	if year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 || day > 28 && day > DaysInMonth(year, month) {
		return m, false
	}
	m.days = DaysFromCivil(year, month, day)
	if len(text) < 19 || text[10] != ' ' && text[10] != 'T' || text[13] != ':' || text[16] != ':' {
		return m, len(text) == 10
	}
	hour, minute, second := twoDigits(text[11], text[12]), twoDigits(text[14], text[15]), twoDigits(text[17], text[18])
	if hour > 23 || minute > 59 || second > 59 {
		return m, false
	}
	m.clock = int64(hour*3600+minute*60+second) * MicrosPerSecond
	rest := text[19:]
	if len(rest) > 1 && rest[0] == '.' {
		var micros int64
		micros, rest = cutISOFraction(rest[1:])
		m.clock += micros
	}
	if len(rest) == 0 {
		return m, true
	}
	m.offset, m.hasOffset = parseISOOffset(rest)
	return m, m.hasOffset
}

// cutISOFraction reads up to nine digits as microseconds.
func cutISOFraction(text []byte) (micros int64, rest []byte) {
	n := 0
	for ; n < len(text) && n < 9 && isDigit(text[n]); n++ {
		micros = micros*10 + int64(text[n]-'0')
	}
	if n <= maxTimePrecision {
		return micros * int64(powersOfTen[maxTimePrecision-n].lo), text[n:]
	}
	return fractionMicros(float64(micros) / float64(powersOfTen[n].lo)), text[n:]
}

func parseISOOffset(text []byte) (seconds int64, ok bool) {
	digits, negative := cutSign(text)
	if len(digits) == len(text) || len(digits) < 2 {
		return 0, string(text) == "Z"
	}
	hours, minutes := twoDigits(digits[0], digits[1]), 0
	if len(digits) > 2 {
		if digits = bytes.TrimPrefix(digits[2:], []byte(":")); len(digits) != 2 {
			return 0, false
		}
		minutes = twoDigits(digits[0], digits[1])
	}
	seconds = int64(hours*3600 + minutes*60)
	if negative {
		seconds = -seconds
	}
	return seconds, seconds > -offsetLimit && seconds < offsetLimit && minutes < 60
}

// momentStyle tells PostgreSQL's ISO style from the strict one that JSON gets.
type momentStyle bool

const (
	postgresStyle momentStyle = false
	jsonStyle     momentStyle = true
)

// appendMoment writes a date, timestamp or timestamptz.
func appendMoment(dst []byte, id ID, value int64, zone *time.Location, style momentStyle) []byte {
	switch value {
	case Infinity:
		return append(dst, "infinity"...)
	case NegInfinity:
		return append(dst, "-infinity"...)
	}
	days, clock, offset := value, int64(0), 0
	if id == TimestampTZID {
		offset = ZoneOffset(value, zone)
	}
	if id != DateID {
		days, clock = SplitTimestamp(value + int64(offset)*MicrosPerSecond)
	}
	year, month, day := CivilFromDays(days)
	dst = appendPadded(dst, uint64(max(year, 1-year)), 4)
	dst = appendField(appendField(dst, '-', month), '-', day)
	if id != DateID {
		separator := byte(' ')
		if style == jsonStyle {
			separator = 'T'
		}
		dst = appendClock(append(dst, separator), uint64(clock))
	}
	if id == TimestampTZID {
		dst = appendOffset(dst, offset, style)
	}
	if year < 1 {
		dst = append(dst, " BC"...)
	}
	return dst
}

// appendField writes a separator and two digits.
func appendField(dst []byte, separator byte, n int) []byte {
	return append(dst, separator, byte('0'+n/10), byte('0'+n%10))
}

// appendClock writes HH:MM:SS and what fraction there is.
func appendClock(dst []byte, micros uint64) []byte {
	seconds, fraction := micros/uint64(MicrosPerSecond), micros%uint64(MicrosPerSecond)
	dst = appendPadded(dst, seconds/3600, 2)
	dst = appendField(appendField(dst, ':', int(seconds/60%60)), ':', int(seconds%60))
	if fraction == 0 {
		return dst
	}
	return bytes.TrimRight(appendPadded(append(dst, '.'), fraction, maxTimePrecision), "0")
}

func appendOffset(dst []byte, seconds int, style momentStyle) []byte {
	sign := byte('+')
	if seconds < 0 {
		sign, seconds = '-', -seconds
	}
	dst = appendField(dst, sign, seconds/3600)
	if seconds%3600 != 0 || style == jsonStyle {
		dst = appendField(dst, ':', seconds/60%60)
	}
	if seconds%60 != 0 {
		dst = appendField(dst, ':', seconds%60)
	}
	return dst
}
