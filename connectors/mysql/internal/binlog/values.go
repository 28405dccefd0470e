package binlog

import (
	"math"
	"strconv"
	"time"
)

// AppendText appends a value as a SELECT in UTC gives it. BIT, ENUM and SET come
// as numbers, floats with the digits of a double, and strings as they are stored.
func (col *Column) AppendText(dst, data []byte, unsigned bool) ([]byte, error) {
	switch col.Type {
	case Tiny, Short, Int24, Long, LongLong:
		return appendInteger(dst, data, unsigned), nil
	case Enum, Set:
		return appendInteger(dst, data, true), nil
	case Bit:
		return strconv.AppendUint(dst, bigEndian(data), 10), nil
	case Year:
		if data[0] == 0 {
			return append(dst, '0'), nil
		}
		return appendDigits(dst, 1900+uint64(data[0]), 4), nil
	case Float:
		return appendDouble(dst, float64(math.Float32frombits(uint32(littleEndian(data))))), nil
	case Double:
		return appendDouble(dst, math.Float64frombits(littleEndian(data))), nil
	case Decimal:
		return appendDecimal(dst, data, col.precision, col.scale), nil
	case Date:
		n := littleEndian(data)
		return appendDate(dst, n>>9, n>>5&15, n&31), nil
	case Time:
		return appendTime(dst, packTime(data, wholeSizes[Time]), col.scale), nil
	case Datetime:
		return appendDatetime(dst, packTime(data, wholeSizes[Datetime]), col.scale), nil
	case Timestamp:
		return appendTimestamp(dst, data, col.scale), nil
	case JSON:
		return AppendJSON(dst, data, nil)
	default:
		return append(dst, data...), nil
	}
}

func appendInteger(dst, data []byte, unsigned bool) []byte {
	if unsigned {
		return strconv.AppendUint(dst, littleEndian(data), 10)
	}
	spare := 64 - 8*len(data)
	return strconv.AppendInt(dst, int64(littleEndian(data))<<spare>>spare, 10)
}

func appendDouble(dst []byte, f float64) []byte { return strconv.AppendFloat(dst, f, 'e', -1, 64) }

// appendDigits appends the last digits of n, with zeros in front if it has fewer.
func appendDigits(dst []byte, n uint64, digits int) []byte {
	start := len(dst)
	dst = append(dst, "000000000"[:digits]...)
	for i := len(dst) - 1; i >= start; i, n = i-1, n/10 {
		dst[i] += byte(n % 10)
	}
	return dst
}

// A decimal is stored in big-endian groups of nine digits, with a shorter group at each end.
const groupDigits = 9

var groupSizes = [groupDigits + 1]int{0, 1, 1, 2, 2, 3, 3, 4, 4, 4}

func validDecimal(precision, scale int) bool { return precision > 0 && scale <= precision }

func decimalSize(precision, scale int) int {
	size := func(digits int) int { return digits/groupDigits*4 + groupSizes[digits%groupDigits] }
	return size(precision-scale) + size(scale)
}

func appendDecimal(dst, data []byte, precision, scale int) []byte {
	// The first bit is set in a positive number, and a negative one has every bit inverted.
	var invert uint64
	if data[0]&0x80 == 0 {
		dst, invert = append(dst, '-'), math.MaxUint64
	}
	sign := uint64(0x80)
	group := func(digits int) {
		size := groupSizes[digits]
		n := bigEndian(data[:size]) ^ invert>>(64-8*size) ^ sign<<(8*size-8)
		dst, data, sign = appendDigits(dst, n, digits), data[size:], 0
	}
	start := len(dst)
	dst = append(dst, '0')
	for left := precision - scale; left > 0; left -= (left-1)%groupDigits + 1 {
		group((left-1)%groupDigits + 1)
	}
	first := start
	for first < len(dst)-1 && dst[first] == '0' {
		first++
	}
	if dst = append(dst[:start], dst[first:]...); scale > 0 {
		dst = append(dst, '.')
	}
	for left := scale; left > 0; left -= groupDigits {
		group(min(left, groupDigits))
	}
	return dst
}

// fractionUnits are the microseconds that a fraction of a second counts in, by its size.
var fractionUnits = [...]int64{0, 10000, 100, 1}

// microsBits is the room for microseconds at the low end of a packed time.
const microsBits = 24

// packTime turns a TIME or DATETIME, which is one biased big-endian number, into the packed form that JSON uses.
func packTime(data []byte, wholeSize int) int64 {
	n, sign := int64(bigEndian(data)-1<<(8*len(data)-1)), int64(1)
	if n < 0 {
		n, sign = -n, -1
	}
	size := len(data) - wholeSize
	return sign * (n>>(8*size)<<microsBits | n&(1<<(8*size)-1)*fractionUnits[size])
}

func appendDate(dst []byte, year, month, day uint64) []byte {
	dst = append(appendDigits(dst, year, 4), '-')
	dst = append(appendDigits(dst, month, 2), '-')
	return appendDigits(dst, day, 2)
}

func appendTime(dst []byte, packed int64, scale int) []byte {
	if packed < 0 {
		dst, packed = append(dst, '-'), -packed
	}
	clock := uint64(packed) >> microsBits
	if hours := clock >> 12; hours < 100 {
		dst = appendDigits(dst, hours, 2)
	} else {
		dst = strconv.AppendUint(dst, hours, 10)
	}
	dst = appendDigits(append(dst, ':'), clock>>6&63, 2)
	dst = appendDigits(append(dst, ':'), clock&63, 2)
	return appendFraction(dst, uint64(packed)&(1<<microsBits-1), scale)
}

const clockBits = 17 + microsBits

func appendPackedDate(dst []byte, packed int64) []byte {
	date := uint64(packed) >> clockBits
	return appendDate(dst, date>>5/13, date>>5%13, date&31)
}

func appendDatetime(dst []byte, packed int64, scale int) []byte {
	return appendTime(append(appendPackedDate(dst, packed), ' '), packed&(1<<clockBits-1), scale)
}

func appendTimestamp(dst, data []byte, scale int) []byte {
	seconds, micros := bigEndian(data[:4]), bigEndian(data[4:])*uint64(fractionUnits[len(data)-4])
	if seconds == 0 && micros == 0 {
		return appendDatetime(dst, 0, scale)
	}
	return appendFraction(time.Unix(int64(seconds), 0).UTC().AppendFormat(dst, time.DateTime), micros, scale)
}

func appendFraction(dst []byte, micros uint64, scale int) []byte {
	if scale == 0 {
		return dst
	}
	return appendDigits(append(dst, '.'), micros, 6)[:len(dst)+1+scale]
}
