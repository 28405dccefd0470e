// Package calendar takes dates, times and intervals apart by unit, for extract,
// date_trunc, age and to_char.
package calendar

import (
	"slices"
	"strings"

	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

// Unit is a field of a date or a time.
type Unit uint8

// The units. Those up to Millennium are lengths of time, shortest first.
const (
	Microsecond Unit = iota
	Millisecond
	Second
	Minute
	Hour
	Day
	Week
	Month
	Quarter
	Year
	Decade
	Century
	Millennium
	Epoch
	Julian
	ISOYear
	DayOfWeek
	ISODayOfWeek
	DayOfYear
	Zone
	ZoneHour
	ZoneMinute
)

var spellings = [...]string{
	Microsecond:  "microsecond microseconds us usec usecs usecond useconds",
	Millisecond:  "millisecond milliseconds ms msec msecs msecond mseconds",
	Second:       "second seconds s sec secs",
	Minute:       "minute minutes m min mins",
	Hour:         "hour hours h hr hrs",
	Day:          "day days d",
	Week:         "week weeks w",
	Month:        "month months mon mons",
	Quarter:      "quarter qtr",
	Year:         "year years y yr yrs",
	Decade:       "decade decades dec decs",
	Century:      "century centuries c cent",
	Millennium:   "millennium millennia mil mils",
	Epoch:        "epoch",
	Julian:       "julian j jd",
	ISOYear:      "isoyear",
	DayOfWeek:    "dow",
	ISODayOfWeek: "isodow",
	DayOfYear:    "doy",
	Zone:         "timezone",
	ZoneHour:     "timezone_hour timezone_h",
	ZoneMinute:   "timezone_minute timezone_m",
}

// ParseUnit returns the unit with a name. The type is for the error.
func ParseUnit(name string, t types.Type) (Unit, error) {
	for unit, names := range spellings {
		if slices.Contains(strings.Fields(names), strings.ToLower(name)) {
			return Unit(unit), nil
		}
	}
	return 0, unrecognized(name, t)
}

func unrecognized(name string, t types.Type) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, `unit "%s" not recognized for type %s`, strings.ToLower(name), t.Base())
}

// Unsupported returns the error for a unit that means nothing for a type.
func Unsupported(name string, t types.Type) error {
	return sqlerr.New(sqlerr.FeatureNotSupported, `unit "%s" not supported for type %s`, strings.ToLower(name), t.Base())
}

// AppliesTo reports whether the unit can be extracted from a type.
func (u Unit) AppliesTo(t types.Type) bool {
	switch t.ID {
	case types.DateID:
		return u >= Day && u < Zone
	case types.TimeID:
		return u <= Hour || u == Epoch
	case types.IntervalID:
		return u <= Epoch && u != Week
	case types.TimestampID:
		return u < Zone
	default:
		return true
	}
}

// Repeats reports whether the unit's values come round again, so that an infinite moment has none.
func (u Unit) Repeats() bool { return u < Year || u > ISOYear }

// micros holds the lengths of the units up to Day.
var micros = [...]int64{1, 1000, types.MicrosPerSecond, types.MicrosPerMinute, types.MicrosPerHour, types.MicrosPerDay}

// months holds the lengths of the units from Month to Millennium.
var months = [...]int{Month: 1, Quarter: 3, Year: 12, Decade: 120, Century: 1200, Millennium: 12000}
