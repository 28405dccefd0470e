package types

import (
	"cmp"
	"math"
	"strconv"

	"github.com/freshet-sql/freshet/sql/sqlerr"
)

var errIntervalRange = sqlerr.New(sqlerr.DatetimeFieldOverflow, "interval out of range")

func makeSpan(months, days, micros int64) (Span, error) {
	s := Span{int32(months), int32(days), micros}
	if int64(s.Months) != months || int64(s.Days) != days {
		return Span{}, errIntervalRange
	}
	return s, nil
}

// Add returns s+t, part by part.
func (s Span) Add(t Span) (Span, error) {
	micros, ok := addInt64(s.Micros, t.Micros)
	if !ok {
		return Span{}, errIntervalRange
	}
	return makeSpan(int64(s.Months)+int64(t.Months), int64(s.Days)+int64(t.Days), micros)
}

// Scale multiplies or divides each part, and passes fractions of months down to
// days and fractions of days down to time.
func (s Span) Scale(scale func(float64) float64) (Span, error) {
	const daysPerMonth, secondsPerDay = 30, MicrosPerDay / MicrosPerSecond
	toMicrosecond := func(x float64) float64 { return math.RoundToEven(x*1e6) / 1e6 }
	months, partMonth := math.Modf(scale(float64(s.Months)))
	days, partDay := math.Modf(scale(float64(s.Days)))
	extraDays, extraPartDay := math.Modf(toMicrosecond(partMonth * daysPerMonth))
	seconds := toMicrosecond((partDay + extraPartDay) * float64(secondsPerDay))
	wholeDays := math.Trunc(seconds / float64(secondsPerDay))
	micros := math.RoundToEven(scale(float64(s.Micros)) + (seconds-wholeDays*float64(secondsPerDay))*1e6)
	if fits := max(math.Abs(months), math.Abs(days), math.Abs(micros)) < 0x1p63; !fits {
		return Span{}, errIntervalRange
	}
	return makeSpan(int64(months), int64(days+extraDays+wholeDays), int64(micros))
}

// Neg returns -s.
func (s Span) Neg() (Span, error) {
	if s.Micros == math.MinInt64 {
		return Span{}, errIntervalRange
	}
	return makeSpan(-int64(s.Months), -int64(s.Days), -s.Micros)
}

// length returns s as whole days and a rest that is not negative, with 30 days to a month.
func (s Span) length() (days, micros int64) {
	days, micros = SplitTimestamp(s.Micros)
	return days + int64(s.Months)*daysPerMonth + int64(s.Days), micros
}

// Cmp compares lengths, with 30 days to a month and 24 hours to a day.
func (s Span) Cmp(t Span) int {
	sDays, sMicros := s.length()
	tDays, tMicros := t.length()
	return cmp.Or(cmp.Compare(sDays, tDays), cmp.Compare(sMicros, tMicros))
}

// String returns s as PostgreSQL prints it.
func (s Span) String() string { return string(s.appendText(nil)) }

func (s Span) appendText(dst []byte) []byte {
	start, afterNegative := len(dst), false
	// A part is signed if it is negative or follows one that is.
	begin := func(negative bool) {
		if len(dst) > start {
			dst = append(dst, ' ')
		}
		if negative {
			dst = append(dst, '-')
		} else if afterNegative {
			dst = append(dst, '+')
		}
		afterNegative = negative
	}
	units := [...]string{" year", " mon", " day"}
	for i, n := range [...]int64{int64(s.Months / 12), int64(s.Months % 12), int64(s.Days)} {
		if n == 0 {
			continue
		}
		begin(n < 0)
		dst = append(strconv.AppendInt(dst, max(n, -n), 10), units[i]...)
		if n != 1 {
			dst = append(dst, 's')
		}
	}
	if s.Micros == 0 && len(dst) > start {
		return dst
	}
	begin(s.Micros < 0)
	return appendClock(dst, uint64(max(s.Micros, -s.Micros)))
}
