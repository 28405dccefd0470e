package template

import (
	"time"

	"github.com/freshet-sql/freshet/exec/internal/expr/calendar"
	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

// moment is a timestamp or an interval, taken apart.
type moment struct {
	date, clock      int64
	year, month, day int64
	offset           int64
	zoneName         string
	isInterval       bool
}

// AppendTimestamp writes a finite timestamp on a zone's clocks. The zone is nil
// for a timestamp without one.
func (t *Time) AppendTimestamp(dst []byte, ts int64, zone *time.Location) []byte {
	var m moment
	if zone != nil {
		name, offset := time.UnixMicro(ts).In(zone).Zone()
		m.zoneName, m.offset = name, int64(offset)
	}
	m.date, m.clock = types.SplitTimestamp(ts + m.offset*types.MicrosPerSecond)
	y, mon, d := types.CivilFromDays(m.date)
	m.year, m.month, m.day = int64(y), int64(mon), int64(d)
	return t.append(dst, &m)
}

// AppendSpan writes an interval.
func (t *Time) AppendSpan(dst []byte, s types.Span) ([]byte, error) {
	for _, item := range t.items {
		if item.field != literal && item.field <= zone {
			return nil, sqlerr.New(sqlerr.InvalidDatetimeFormat, "invalid format specification for an interval value").
				WithHint("Intervals are not tied to specific calendar dates.")
		}
	}
	m := moment{clock: s.Micros, year: int64(s.Months / 12), month: int64(s.Months % 12), day: int64(s.Days), isInterval: true}
	m.date = types.DaysFromCivil(int(m.year), int(m.month), int(m.day))
	return t.append(dst, &m), nil
}

func (t *Time) append(dst []byte, m *moment) []byte {
	for i := range t.items {
		item := &t.items[i]
		switch item.field {
		case literal:
			dst = append(dst, item.text...)
		case era, meridiem, monthName, dayName, romanMonth, zoneName:
			dst = m.appendName(dst, item)
		case zone, zoneHour, zoneMinute:
			dst = m.appendOffset(dst, item)
		default:
			dst = m.appendNumber(dst, item)
		}
	}
	return dst
}

// pairs holds the names of the two eras and the two halves of a day, without and with stops.
var pairs = map[field][2][2]string{
	era:      {{"AD", "BC"}, {"A.D.", "B.C."}},
	meridiem: {{"AM", "PM"}, {"A.M.", "P.M."}},
}

func (m *moment) name(item *timeItem) string {
	switch item.field {
	case era, meridiem:
		names := pairs[item.field][item.width/4]
		if item.field == era && m.year <= 0 || item.field == meridiem && m.clock/types.MicrosPerHour%24 >= 12 {
			return names[1]
		}
		return names[0]
	case monthName:
		return monthNames[m.month-1]
	case dayName:
		return dayNames[calendar.DateField(calendar.DayOfWeek, m.date)]
	case zoneName:
		return m.zoneName
	}
	switch {
	case m.month < 0 || m.month == 0 && m.year < 0:
		return romanMonths[(m.month+12)%12]
	case m.month == 0 && m.year == 0:
		return ""
	default:
		return romanMonths[(m.month+11)%12]
	}
}

func (m *moment) appendName(dst []byte, item *timeItem) []byte {
	name := m.name(item)
	if item.width == 3 {
		name = name[:3]
	}
	dst = appendCased(dst, name, item.text)
	if item.compact || item.translated && item.field != romanMonth || name == "" {
		return dst
	}
	return appendSpaces(dst, item.width-len(name))
}

func (m *moment) appendOffset(dst []byte, item *timeItem) []byte {
	sign, minutes := byte('+'), m.offset/60
	if m.offset < 0 {
		sign, minutes = '-', -minutes
	}
	switch {
	case item.field == zoneMinute:
		return appendPadded(dst, minutes%60, 2)
	case item.field == zone && item.compact:
		dst = appendPadded(append(dst, sign), minutes/60, 1)
	default:
		dst = appendPadded(append(dst, sign), minutes/60, 2)
	}
	if item.field == zone && minutes%60 != 0 {
		dst = appendPadded(append(dst, ':'), minutes%60, 2)
	}
	return dst
}

var powersOfTen = [...]int64{1, 10, 100, 1e3, 1e4, 1e5, 1e6}

func (m *moment) appendNumber(dst []byte, item *timeItem) []byte {
	start, n, width := len(dst), m.number(item), item.width
	if item.compact && item.field != fraction {
		width = 1
	}
	switch {
	case item.field == quarter && m.month == 0:
		return dst
	case item.field == groupedYear:
		dst = append(appendPadded(dst, n/1000, 1), ',')
		n, width = n%1000, 3
	case (item.field == year || item.field == isoYear) && item.width < 4:
		n %= powersOfTen[item.width]
	}
	if n < 0 && (item.field == day || item.field == dayOfYear || item.field == fraction) {
		width-- // in these the sign counts as a digit
	}
	if dst = appendPadded(dst, n, width); item.ordinal != "" {
		dst = appendCased(dst, ordinalSuffix(dst[start:]), item.ordinal)
	}
	return dst
}

// number returns a field that is written in digits.
func (m *moment) number(item *timeItem) int64 {
	switch item.field {
	case year, groupedYear:
		return m.withinEra(m.year)
	case isoYear:
		y, _ := calendar.ISOWeek(m.date)
		return m.withinEra(int64(y))
	case century:
		if m.isInterval {
			return m.year / 100
		}
		return calendar.DateField(calendar.Century, m.date)
	case quarter:
		return (m.month-1)/3 + 1
	case month:
		return m.month
	case weekOfYear:
		return (m.dayOfYear()-1)/7 + 1
	case weekOfMonth:
		return (m.day-1)/7 + 1
	case isoWeek:
		return calendar.DateField(calendar.Week, m.date)
	case day:
		return m.day
	case dayOfYear:
		return m.dayOfYear()
	case isoDayOfYear:
		y, _ := calendar.ISOWeek(m.date)
		return m.date - calendar.ISOYearStart(y) + 1
	case weekday:
		return calendar.DateField(calendar.DayOfWeek, m.date) + 1
	case isoWeekday:
		return calendar.DateField(calendar.ISODayOfWeek, m.date)
	case julianDay:
		return m.date + calendar.UnixJulianDay
	default:
		return m.clockNumber(item)
	}
}

func (m *moment) clockNumber(item *timeItem) int64 {
	switch hours := m.clock / types.MicrosPerHour; item.field {
	case hour24:
		return hours
	case hour12:
		if hours%12 == 0 {
			return 12
		}
		return hours % 12
	case minute:
		return m.clock / types.MicrosPerMinute % 60
	case second:
		return m.clock / types.MicrosPerSecond % 60
	case secondOfDay:
		return m.clock / types.MicrosPerSecond
	default:
		return m.clock % types.MicrosPerSecond / powersOfTen[6-item.width]
	}
}

func (m *moment) withinEra(y int64) int64 {
	if y <= 0 && !m.isInterval {
		return 1 - y
	}
	return y
}

func (m *moment) dayOfYear() int64 {
	if m.isInterval {
		return (m.year*12+m.month)*30 + m.day
	}
	return calendar.DateField(calendar.DayOfYear, m.date)
}
