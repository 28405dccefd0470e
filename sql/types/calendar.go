package types

import (
	"math"
	"time"

	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// Lengths of time in the unit of timestamps and intervals.
const (
	MicrosPerSecond int64 = 1e6
	MicrosPerMinute       = 60 * MicrosPerSecond
	MicrosPerHour         = 60 * MicrosPerMinute
	MicrosPerDay          = 24 * MicrosPerHour
)

// The infinities of dates and timestamps.
const (
	Infinity    int64 = math.MaxInt64
	NegInfinity int64 = math.MinInt64
)

const (
	// daysPerMonth is what a month counts for where there is no calendar to ask.
	daysPerMonth = 30
	// PostgreSQL's binary formats count from 2000-01-01.
	postgresEpochDays   = 10957
	postgresEpochMicros = postgresEpochDays * MicrosPerDay

	minDay          = -2440588   // 4714-11-24 BC, Julian day 0
	maxDate         = 2145042905 // 5874897-12-31
	maxTimestampDay = 106751981  // 294246-12-31, the last whole year that 64 bits hold
)

var (
	errTimestampRange = sqlerr.New(sqlerr.DatetimeFieldOverflow, "timestamp out of range")
	errDateRange      = sqlerr.New(sqlerr.DatetimeFieldOverflow, "date out of range")
)

// IsInfinite reports whether a date or timestamp is one of the infinities.
func IsInfinite(moment int64) bool { return moment == Infinity || moment == NegInfinity }

// CheckDate returns an error if days is outside the range of date.
func CheckDate(days int64) error {
	if (days < minDay || days > maxDate) && !IsInfinite(days) {
		return errDateRange
	}
	return nil
}

// CheckTimestamp returns an error if ts is outside the range of timestamps.
func CheckTimestamp(ts int64) error {
	if !inTimestampRange(ts) && !IsInfinite(ts) {
		return errTimestampRange
	}
	return nil
}

func inTimestampRange(ts int64) bool {
	return ts >= minDay*MicrosPerDay && ts < (maxTimestampDay+1)*MicrosPerDay
}

// FloorDiv divides by a positive number, rounding down.
func FloorDiv(n, divisor int64) int64 {
	quotient := n / divisor
	if n%divisor < 0 {
		quotient--
	}
	return quotient
}

// SplitTimestamp returns a finite timestamp's date and its time of day.
func SplitTimestamp(ts int64) (days, micros int64) {
	days = FloorDiv(ts, MicrosPerDay)
	return days, ts - days*MicrosPerDay
}

// The Gregorian calendar repeats every 400 years. Counting years from March
// puts the leap day last, so the months' offsets follow one formula.
const (
	daysPerEra  = 146097
	daysToEpoch = 719468 // from 0000-03-01 to 1970-01-01
)

// DaysFromCivil returns the date of a day in the proleptic Gregorian calendar, where year 0 is 1 BC.
func DaysFromCivil(year, month, day int) int64 {
	if month <= 2 {
		year, month = year-1, month+12
	}
	era := FloorDiv(int64(year), 400)
	y := int64(year) - era*400
	return era*daysPerEra + y*365 + y/4 - y/100 + int64((153*(month-3)+2)/5+day-1) - daysToEpoch
}

// CivilFromDays is the inverse of DaysFromCivil.
func CivilFromDays(days int64) (year, month, day int) {
	era := FloorDiv(days+daysToEpoch, daysPerEra)
	d := int(days + daysToEpoch - era*daysPerEra)
	y := (d - d/1460 + d/36524 - d/(daysPerEra-1)) / 365
	d -= y*365 + y/4 - y/100
	m := (5*d + 2) / 153
	year, month, day = y+int(era)*400, m+3, d-(153*m+2)/5+1
	if month > 12 {
		return year + 1, month - 12, day
	}
	return year, month, day
}

// DaysInMonth returns the length of a month, numbered from 1.
func DaysInMonth(year, month int) int {
	if month != 2 {
		return 30 + (month+month/8)%2
	}
	if year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		return 29
	}
	return 28
}

// AddSpan returns ts+span. Months and then days move the date on zone's wall
// clock; the rest is elapsed time. A nil zone is UTC, which suits timestamp.
func AddSpan(ts int64, span Span, zone *time.Location) (int64, error) {
	if IsInfinite(ts) {
		return ts, nil
	}
	ok := true
	if span.Months != 0 {
		days, clock := SplitTimestamp(ToLocal(ts, zone))
		ts, ok = makeTimestamp(addMonths(days, span.Months), clock, zone)
	}
	if ok && span.Days != 0 {
		days, clock := SplitTimestamp(ToLocal(ts, zone))
		ts, ok = makeTimestamp(days+int64(span.Days), clock, zone)
	}
	if ok {
		ts, ok = addInt64(ts, span.Micros)
	}
	if !ok || !inTimestampRange(ts) {
		return 0, errTimestampRange
	}
	return ts, nil
}

// addMonths keeps the day of the month, or takes the last day of a shorter month.
func addMonths(days int64, months int32) int64 {
	year, month, day := CivilFromDays(days)
	total := int64(year)*12 + int64(month-1) + int64(months)
	years := FloorDiv(total, 12)
	year, month = int(years), int(total-years*12)+1
	return DaysFromCivil(year, month, min(day, DaysInMonth(year, month)))
}

// makeTimestamp returns the moment at which zone's clocks show a date and time, and whether it is in range.
func makeTimestamp(days, clock int64, zone *time.Location) (int64, bool) {
	if days < minDay-1 || days > maxTimestampDay+1 {
		return 0, false
	}
	ts := FromLocal(days*MicrosPerDay+clock, zone)
	return ts, inTimestampRange(ts)
}

func addInt64(a, b int64) (int64, bool) {
	sum := a + b
	return sum, (sum > a) == (b > 0)
}
