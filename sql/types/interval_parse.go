package types

import (
	"math"
	"strings"
)

// spanUnit is a unit of an interval's text. Only one of its sizes is set.
type spanUnit struct{ months, days, micros int64 }

var (
	unitYear   = spanUnit{months: 12}
	unitMonth  = spanUnit{months: 1}
	unitWeek   = spanUnit{days: 7}
	unitDay    = spanUnit{days: 1}
	unitHour   = spanUnit{micros: MicrosPerHour}
	unitMinute = spanUnit{micros: MicrosPerMinute}
	unitSecond = spanUnit{micros: MicrosPerSecond}

	unitOfField = map[int32]spanUnit{fieldYear: unitYear, fieldMonth: unitMonth, fieldDay: unitDay,
		fieldHour: unitHour, fieldMinute: unitMinute, fieldSecond: unitSecond}
	isoDateUnits = map[byte]spanUnit{'Y': unitYear, 'M': unitMonth, 'W': unitWeek, 'D': unitDay}
	isoTimeUnits = map[byte]spanUnit{'H': unitHour, 'M': unitMinute, 'S': unitSecond}
)

var unitByName = func() map[string]spanUnit {
	byName := map[string]spanUnit{}
	for unit, names := range map[spanUnit]string{
		{months: 12000}: "mil mils millennium millennia millenniums",
		{months: 1200}:  "c cent century centuries",
		{months: 120}:   "dec decs decade decades",
		unitYear:        "y yr yrs year years",
		unitMonth:       "mon mons month months",
		unitWeek:        "w week weeks",
		unitDay:         "d day days",
		unitHour:        "h hr hrs hour hours",
		unitMinute:      "m min mins minute minutes",
		unitSecond:      "s sec secs second seconds",
		{micros: 1000}:  "ms msec msecs msecond mseconds millisecond milliseconds",
		{micros: 1}:     "us usec usecs usecond useconds microsecond microseconds",
	} {
		for name := range strings.FieldsSeq(names) {
			byName[name] = unit
		}
	}
	return byName
}()

// quantity is a number whose whole part is exact. Both parts carry its sign.
type quantity struct {
	whole    int64
	fraction float64
}

// spanParser sums the fields of an interval's text. Its first error sticks.
type spanParser struct {
	cursor
	// fields is the type's range, which says what a number with no unit means.
	fields int32
	total  spanUnit
	used   map[spanUnit]bool
	err    error
}

func parseSpan(t Type, text []byte) (Span, error) {
	if len(text) > maxMomentLength {
		return Span{}, describeMomentError(errFormat, t, text)
	}
	p := spanParser{cursor: cursor{string(trimSpace(text))}, used: map[spanUnit]bool{}}
	p.fields, _ = t.intervalModifier()
	if p.skip('P') {
		p.parseISO()
	} else {
		p.parsePostgres()
	}
	p.require(len(p.used) > 0, errFormat)
	p.require(p.total.days == int64(int32(p.total.days)), errFieldRange)
	if p.err != nil {
		return Span{}, describeMomentError(p.err, t, text)
	}
	return makeSpan(p.total.months, p.total.days, p.total.micros)
}

func (p *spanParser) require(ok bool, err error) {
	if !ok && p.err == nil {
		p.err = err
	}
}

func (p *spanParser) quantity(sign int64) quantity {
	whole, width := p.number()
	fraction, _ := p.fraction()
	p.require(width > 0 || fraction > 0, errFormat)
	p.require(width <= wordDigits, errFieldRange)
	return quantity{sign * whole, float64(sign) * fraction}
}

// accumulate adds n*size to one of the totals.
func (p *spanParser) accumulate(total *int64, n, size int64) {
	if size == 0 {
		return
	}
	sum, ok := addInt64(*total, n*size)
	p.require(ok && n*size/size == n, errFieldRange)
	*total = sum
}

// add counts q of a unit. A fraction of a year rounds to months; any other spills into the smaller parts.
func (p *spanParser) add(q quantity, unit spanUnit) {
	p.require(!p.used[unit], errFormat)
	p.used[unit] = true
	p.require(unit.micros != 0 || q.whole == int64(int32(q.whole)), errFieldRange)
	p.accumulate(&p.total.months, q.whole, unit.months)
	p.accumulate(&p.total.days, q.whole, unit.days)
	p.accumulate(&p.total.micros, q.whole, unit.micros)
	if unit.months > 1 {
		p.total.months += int64(math.RoundToEven(q.fraction * float64(unit.months)))
		return
	}
	days, dayFraction := math.Modf(q.fraction * float64(unit.months*daysPerMonth+unit.days))
	p.total.days += int64(days)
	micros, rest := math.Modf(dayFraction*float64(MicrosPerDay) + q.fraction*float64(unit.micros))
	p.accumulate(&p.total.micros, int64(micros+math.RoundToEven(rest)), 1)
}

// parsePostgres reads forms such as "1 day 2:30", "@ 3 hours ago" and "1-6".
func (p *spanParser) parsePostgres() {
	p.rest = strings.ToLower(p.rest)
	p.skip('@')
	var ago bool
	p.rest, ago = strings.CutSuffix(p.rest, " ago")
	for p.err == nil && p.skipSeparators() {
		p.field()
	}
	if ago {
		p.require(p.total.micros != math.MinInt64, errFieldRange)
		p.total = spanUnit{-p.total.months, -p.total.days, -p.total.micros}
	}
}

func (p *spanParser) field() {
	sign := p.sign()
	p.take(isSpace)
	if startsClock(p.cursor) {
		p.clockField(sign)
		return
	}
	q := p.quantity(sign)
	if q.fraction == 0 && p.peek(0) == '-' && isDigit(p.peek(1)) {
		p.skip('-')
		months, _ := p.number()
		p.require(months < 12, errFieldRange)
		p.require(p.done() || isSpace(p.peek(0)), errFormat)
		p.add(q, unitYear)
		p.add(quantity{whole: sign * months}, unitMonth)
		return
	}
	p.take(isSpace)
	p.add(q, p.unit())
}

func startsClock(c cursor) bool {
	c.sign()
	return c.take(isDigit) != "" && c.peek(0) == ':'
}

// unit reads a number's unit. With none, it is the type's smallest field at the end, and days before a time.
func (p *spanParser) unit() spanUnit {
	if p.done() {
		return unitOfField[smallestField(p.fields)]
	}
	if name := p.take(isLetter); name != "" {
		unit, known := unitByName[name]
		p.require(known, errFormat)
		return unit
	}
	next := *p
	if !startsClock(next.cursor) {
		next.quantity(next.sign())
		next.take(isSpace)
		p.require(next.err == nil && next.unit() == unitHour, errFormat)
	}
	return unitDay
}

func (p *spanParser) clockField(sign int64) {
	r := p.readClock()
	if r.short && p.fields == fieldMinute|fieldSecond {
		r = clockReading{minute: r.hour, second: r.minute}
	}
	micros, ok := r.withinHour()
	p.require(ok, errFieldRange)
	p.add(quantity{whole: sign * r.hour}, unitHour)
	p.add(quantity{}, unitMinute)
	p.add(quantity{}, unitSecond)
	p.accumulate(&p.total.micros, micros, sign)
}

// parseISO reads what follows the P of "P1Y2M3DT4H5M6S" or "P0001-02-03T04:05:06".
func (p *spanParser) parseISO() {
	p.isoFields(isoDateUnits, '-', []spanUnit{unitYear, unitMonth, unitDay})
	if p.skip('T') {
		p.used[spanUnit{}] = true // "PT" alone is a zero interval
		p.isoFields(isoTimeUnits, ':', []spanUnit{unitHour, unitMinute, unitSecond})
	}
	p.require(p.done(), errFormat)
}

func (p *spanParser) isoFields(designators map[byte]spanUnit, separator byte, positions []spanUnit) {
	for i := 0; p.err == nil && !p.done() && p.peek(0) != 'T'; i++ {
		q := p.quantity(p.sign())
		if unit, ok := designators[p.peek(0)]; ok {
			p.skip(p.peek(0))
			p.add(q, unit)
			positions = nil
			continue
		}
		if i >= len(positions) {
			p.require(false, errFormat)
			return
		}
		p.add(q, positions[i])
		if !p.skip(separator) {
			return
		}
	}
}
