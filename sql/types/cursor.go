package types

import (
	"math"
	"strconv"
)

// cursor is the unread part of a date, time or interval.
type cursor struct{ rest string }

func (c *cursor) done() bool { return c.rest == "" }

// peek returns the byte i places ahead, or 0 past the end.
func (c *cursor) peek(i int) byte {
	if i >= len(c.rest) {
		return 0
	}
	return c.rest[i]
}

func (c *cursor) skip(b byte) bool {
	if c.done() || c.rest[0] != b {
		return false
	}
	c.rest = c.rest[1:]
	return true
}

func (c *cursor) take(match func(byte) bool) string {
	n := 0
	for n < len(c.rest) && match(c.rest[n]) {
		n++
	}
	taken := c.rest[:n]
	c.rest = c.rest[n:]
	return taken
}

// skipSeparators passes white space and commas, and reports whether anything is left.
func (c *cursor) skipSeparators() bool {
	c.take(func(b byte) bool { return isSpace(b) || b == ',' })
	return !c.done()
}

// sign reads an optional sign as 1 or -1.
func (c *cursor) sign() int64 {
	if c.skip('-') {
		return -1
	}
	c.skip('+')
	return 1
}

// number reads digits and counts them. A huge number saturates.
func (c *cursor) number() (n int64, width int) {
	digits := c.take(isDigit)
	if digits == "" {
		return 0, 0
	}
	n, _ = strconv.ParseInt(digits, 10, 64) // the only error is range, which gives the greatest int64
	return n, len(digits)
}

// fraction reads a point and its digits, if there is a point.
func (c *cursor) fraction() (f float64, found bool) {
	start := c.rest
	if !c.skip('.') {
		return 0, false
	}
	f, _ = strconv.ParseFloat(start[:1+len(c.take(isDigit))], 64) // a bare point gives 0
	return f, true
}

// clockReading is H:M, H:M:S[.F] or M:S.F, with its ranges unchecked.
type clockReading struct {
	hour, minute, second, micro int64
	// short says that it was H:M.
	short bool
}

func (c *cursor) readClock() (r clockReading) {
	r.hour, _ = c.number()
	c.skip(':')
	r.minute, _ = c.number()
	hasSeconds := c.skip(':')
	if hasSeconds {
		r.second, _ = c.number()
	}
	fraction, hasFraction := c.fraction()
	r.micro = fractionMicros(fraction)
	if hasFraction && !hasSeconds {
		r.hour, r.minute, r.second = 0, r.hour, r.minute
	}
	r.short = !hasSeconds && !hasFraction
	return r
}

// withinHour returns the microseconds past the hour, and whether they are in range. A leap second is.
func (r clockReading) withinHour() (int64, bool) {
	return r.minute*MicrosPerMinute + r.second*MicrosPerSecond + r.micro, r.minute < 60 && r.second <= 60
}

func fractionMicros(seconds float64) int64 {
	return int64(math.RoundToEven(seconds * float64(MicrosPerSecond)))
}
