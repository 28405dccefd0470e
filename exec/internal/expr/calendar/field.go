package calendar

import (
	"time"

	"github.com/freshet-sql/freshet/sql/types"
)

// UnixJulianDay is the Julian day of 1970-01-01.
const UnixJulianDay = 2440588

// isoWeekday counts from 0 on Monday.
func isoWeekday(date int64) int64 { return date + 3 - 7*types.FloorDiv(date+3, 7) }

// ISOYearStart returns the Monday on which an ISO year begins.
func ISOYearStart(year int) int64 {
	fourth := types.DaysFromCivil(year, 1, 4)
	return fourth - isoWeekday(fourth)
}

// ISOWeek returns a date's ISO year, in which 0 is 1 BC, and its week.
func ISOWeek(date int64) (year, week int) {
	year, _, _ = types.CivilFromDays(date - isoWeekday(date) + 3)
	return year, int(date-ISOYearStart(year))/7 + 1
}

// ordinal numbers periods of years from 1 AD forwards and from 1 BC backwards, with no 0.
func ordinal(year, length int) int64 {
	if year > 0 {
		return int64((year + length - 1) / length)
	}
	return -int64((length - year) / length)
}

// DateField returns a unit from Day to DayOfYear of a finite date.
func DateField(u Unit, date int64) int64 {
	year, month, day := types.CivilFromDays(date)
	switch u {
	case Day:
		return int64(day)
	case Week:
		_, week := ISOWeek(date)
		return int64(week)
	case Month, Quarter:
		return int64((month-1)/months[u] + 1)
	case Year, Century, Millennium:
		return ordinal(year, months[u]/12)
	case Decade:
		return types.FloorDiv(int64(year), 10)
	case Epoch:
		return date * (types.MicrosPerDay / types.MicrosPerSecond)
	case Julian:
		return date + UnixJulianDay
	case ISOYear:
		year, _ = ISOWeek(date)
		return ordinal(year, 1)
	case DayOfWeek:
		return (isoWeekday(date) + 1) % 7
	case ISODayOfWeek:
		return isoWeekday(date) + 1
	default:
		return date - types.DaysFromCivil(year, 1, 1) + 1
	}
}

func decimal(n int64, scale int32) types.Decimal {
	d := types.DecimalFromInt(n)
	d.Scale = scale
	return d
}

// clockField returns a unit up to Hour. Those up to Second include the whole seconds and their fraction.
func clockField(u Unit, clock int64) types.Decimal {
	switch u {
	case Hour:
		return decimal(clock/types.MicrosPerHour, 0)
	case Minute:
		return decimal(clock/types.MicrosPerMinute%60, 0)
	default:
		return decimal(clock%types.MicrosPerMinute, 3*int32(u))
	}
}

// Extract returns a unit that applies to t from a finite date, time or timestamp.
func Extract(u Unit, t types.Type, moment int64, zone *time.Location) (types.Decimal, error) {
	switch {
	case t.ID == types.DateID:
		return decimal(DateField(u, moment), 0), nil
	case u == Epoch:
		return decimal(moment, 6), nil
	case t.ID == types.TimeID:
		return clockField(u, moment), nil
	}
	offset := int64(types.ZoneOffset(moment, zone))
	date, clock := types.SplitTimestamp(moment + offset*types.MicrosPerSecond)
	switch {
	case u <= Hour:
		return clockField(u, clock), nil
	case u >= Zone:
		return decimal([...]int64{offset, offset / 3600, offset / 60 % 60}[u-Zone], 0), nil
	case u != Julian:
		return decimal(DateField(u, date), 0), nil
	}
	fraction, err := decimal(clock, 0).Div(decimal(types.MicrosPerDay, 0))
	if err != nil {
		return fraction, err
	}
	return fraction.Add(decimal(date+UnixJulianDay, 0))
}

// ExtractFromSpan returns a unit that applies to intervals.
func ExtractFromSpan(u Unit, s types.Span) (types.Decimal, error) {
	years, rest := int64(s.Months/12), int64(s.Months%12)
	switch u {
	case Day:
		return decimal(int64(s.Days), 0), nil
	case Month:
		return decimal(rest, 0), nil
	case Quarter:
		return decimal(rest/3+1, 0), nil
	case Year, Decade, Century, Millennium:
		return decimal(int64(s.Months)/int64(months[u]), 0), nil
	case Epoch:
		const day, month, year = 86400, 30 * 86400, 365.25 * 86400
		return decimal(years*year+rest*month+int64(s.Days)*day, 0).Add(decimal(s.Micros, 6))
	default:
		return clockField(u, s.Micros), nil
	}
}

// Truncate returns the start of the unit that holds a finite timestamp, on
// zone's clocks. It fails for a unit that is no length of time.
func Truncate(u Unit, ts int64, zone *time.Location) (start int64, ok bool) {
	date, clock := types.SplitTimestamp(types.ToLocal(ts, zone))
	switch {
	case u <= Hour:
		return ts - clock%micros[u], true // keeps the offset, even in an hour that the clocks repeat
	case u == Week:
		date -= isoWeekday(date)
	case u > Millennium:
		return 0, false
	case u >= Month:
		year, month, _ := types.CivilFromDays(date)
		first, length := int64(0), int64(months[u])
		if u >= Century {
			first = 12 // centuries start in years 1, 101 and so on
		}
		count := types.FloorDiv(int64(year*12+month-1)-first, length)*length + first
		years := types.FloorDiv(count, 12)
		date = types.DaysFromCivil(int(years), int(count-years*12)+1, 1)
	}
	return types.FromLocal(date*types.MicrosPerDay, zone), true
}

// TruncateSpan drops the parts of an interval that are smaller than a unit.
func TruncateSpan(u Unit, s types.Span) (truncated types.Span, ok bool) {
	switch {
	case u <= Hour:
		s.Micros -= s.Micros % micros[u]
		return s, true
	case u == Day:
		return types.Span{Months: s.Months, Days: s.Days}, true
	case u >= Month && u <= Millennium:
		return types.Span{Months: s.Months - s.Months%int32(months[u])}, true
	default:
		return s, false
	}
}

// Age returns the time between two wall-clock times in years, months and days.
// A borrowed month has the length of the earlier one's.
func Age(later, earlier int64) types.Span {
	laterDate, laterClock := types.SplitTimestamp(later)
	earlierDate, earlierClock := types.SplitTimestamp(earlier)
	y1, m1, d1 := types.CivilFromDays(laterDate)
	y0, m0, d0 := types.CivilFromDays(earlierDate)
	s := types.Span{Months: int32((y1-y0)*12 + m1 - m0), Days: int32(d1 - d0), Micros: laterClock - earlierClock}
	if s.Micros < 0 {
		s.Days, s.Micros = s.Days-1, s.Micros+types.MicrosPerDay
	}
	for s.Days < 0 {
		s.Months, s.Days = s.Months-1, s.Days+int32(types.DaysInMonth(y0, m0))
	}
	return s
}
