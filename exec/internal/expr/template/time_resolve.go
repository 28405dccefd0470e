package template

import (
	"cmp"

	"github.com/freshet-sql/freshet/exec/internal/expr/calendar"
	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

// Reading is the date and time that an input spells.
type Reading struct {
	// Date is in days since 1970, and Clock in microseconds since midnight.
	Date, Clock int64
	// Offset is the zone's microseconds east of UTC, if HasOffset.
	Offset    int64
	HasOffset bool
}

// Parse reads text. What the template does not name is the start of 1 BC.
func (t *Time) Parse(text string) (Reading, error) {
	r := timeReader{scanner: scanner{text}, precision: 6}
	if err := r.read(t); err != nil {
		return Reading{}, err
	}
	v := &r.values
	switch {
	case r.twelveHour && (v[hour24] < 1 || v[hour24] > 12):
		return Reading{}, badInput(`hour "%d" is invalid for the 12-hour clock`, v[hour24]).
			WithHint("Use the 24-hour clock, or give an hour between 1 and 12.")
	case (v[dayOfYear] != 0 || v[isoDayOfYear] != 0) && v[year] == 0 && v[century] == 0 && v[era] == 0:
		return Reading{}, badInput("cannot calculate day of year without year information")
	case uint64(v[zoneHour]) > 15 || uint64(v[zoneMinute]) > 59:
		return Reading{}, sqlerr.New(sqlerr.InvalidTimeZoneDisplacement, `time zone displacement out of range: "%s"`, text)
	}
	date, dateOK := r.date()
	clock, clockOK := r.clock()
	if !dateOK || !clockOK {
		return Reading{}, sqlerr.New(sqlerr.DatetimeFieldOverflow, `date/time field value out of range: "%s"`, text)
	}
	return Reading{date, clock, r.zoneSign * (v[zoneHour]*60 + v[zoneMinute]) * types.MicrosPerMinute, r.zoneSign != 0}, nil
}

func (r *timeReader) clock() (micros int64, ok bool) {
	v := &r.values
	h, m, s := cmp.Or(v[hour24], v[secondOfDay]/3600), cmp.Or(v[minute], v[secondOfDay]/60%60), cmp.Or(v[second], v[secondOfDay]%60)
	if r.twelveHour {
		h = h%12 + 12*v[meridiem]
	}
	unit := powersOfTen[6-r.precision]
	micros = ((h*60+m)*60+s)*types.MicrosPerSecond + (v[fraction]+unit/2)/unit*unit
	return micros, uint64(h) < 24 && uint64(m) < 60 && uint64(s) < 60 && uint64(v[fraction]) < 1e6
}

// year returns the year, in which 0 is 1 BC.
func (r *timeReader) year() int {
	y, hundreds := r.values[year], r.values[century]
	if hundreds != 0 && (y == 0 || r.shortYear) {
		withinCentury := int64(1)
		if y != 0 {
			withinCentury = (y+99)%100 + 1
		}
		if y = (max(hundreds, -hundreds)-1)*100 + withinCentury; hundreds < 0 {
			y = -y
		}
	}
	if r.values[era] == 1 {
		y = -y
	}
	if y < 0 {
		y++
	}
	return int(y)
}

func (r *timeReader) date() (date int64, ok bool) {
	v, y := &r.values, r.year()
	if v[weekOfYear] != 0 {
		v[dayOfYear] = v[weekOfYear]*7 - 6
	}
	if v[weekOfMonth] != 0 {
		v[day] = v[weekOfMonth]*7 - 6
	}
	switch {
	case v[julianDay] != 0:
		return v[julianDay] - calendar.UnixJulianDay, true
	case v[isoWeek] != 0:
		const monday = 2
		return calendar.ISOYearStart(y) + (v[isoWeek]-1)*7 + (cmp.Or(v[weekday], monday)+7-monday)%7, true
	case v[isoDayOfYear] != 0:
		return calendar.ISOYearStart(y) + v[isoDayOfYear] - 1, true
	case v[dayOfYear] != 0 && (v[month] <= 1 || v[day] <= 1):
		date = types.DaysFromCivil(y, 1, 1) + v[dayOfYear] - 1
		return date, v[dayOfYear] > 0 && date < types.DaysFromCivil(y+1, 1, 1)
	}
	m, d := int(cmp.Or(v[month], 1)), int(cmp.Or(v[day], 1))
	return types.DaysFromCivil(y, m, d), m >= 1 && m <= 12 && d >= 1 && d <= types.DaysInMonth(y, m)
}
