package types

import (
	"encoding/binary"
	"math/big"

	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// ParseDecimal reads a numeric.
func ParseDecimal(text []byte) (Decimal, error) {
	number := trimSpace(text)
	unsigned, negative := cutSign(number)
	var m mantissa
	rest := m.scan(unsigned)
	exponent, ok := parseExponent(rest)
	switch {
	case ok && m.seen:
		return m.decimal(negative, exponent)
	case isWord(number, "nan"):
		return DecimalNaN, nil
	case !isWord(unsigned, "infinity") && !isWord(unsigned, "inf"):
		return Decimal{}, invalidSyntax(Numeric, text)
	case negative:
		return DecimalNegInfinity, nil
	}
	return DecimalInfinity, nil
}

// mantissa is the first MaxDigits significant digits of a number.
type mantissa struct {
	magnitude uint128
	scale     int
	// seen says that there was a digit, and roundUp that the first one dropped was 5 or more.
	seen, roundUp bool
}

func (m *mantissa) scan(text []byte) (rest []byte) {
	point, significant := false, 0
	for i, c := range text {
		if c == '.' && !point {
			point = true
			continue
		}
		if !isDigit(c) {
			return text[i:]
		}
		m.seen = true
		if point {
			m.scale++
		}
		if significant > 0 || c != '0' {
			significant++
		}
		switch digit := uint64(c - '0'); {
		case significant <= wordDigits:
			m.magnitude.lo = m.magnitude.lo*10 + digit
		case significant <= MaxDigits:
			m.magnitude, _ = m.magnitude.shift(1)
			m.magnitude = m.magnitude.add(uint128{lo: digit})
		default:
			m.roundUp = m.roundUp || significant == MaxDigits+1 && digit >= 5
			m.scale--
		}
	}
	return nil
}

func (m *mantissa) decimal(negative bool, exponent int) (Decimal, error) {
	magnitude, scale := m.magnitude, m.scale-exponent
	if m.roundUp {
		if magnitude = magnitude.add(uint128{lo: 1}); !magnitude.fits() {
			magnitude, scale = magnitude.drop(1), scale-1
		}
	}
	ok := scale <= maxScale
	if scale < 0 {
		magnitude, ok = magnitude.shift(int32(min(-scale, maxScale)))
	}
	if !ok {
		return Decimal{}, errNumericOverflow
	}
	return newDecimal(magnitude, negative, int32(max(scale, 0))), nil
}

// parseExponent reads all of text as nothing or "e-12". Huge exponents saturate.
func parseExponent(text []byte) (exponent int, ok bool) {
	if len(text) == 0 {
		return 0, true
	}
	digits, negative := cutSign(text[1:])
	for _, c := range digits {
		if !isDigit(c) {
			return 0, false
		}
		exponent = min(exponent*10+int(c-'0'), 1<<27)
	}
	if negative {
		exponent = -exponent
	}
	return exponent, text[0]|0x20 == 'e' && len(digits) > 0
}

// String returns d as PostgreSQL prints it.
func (d Decimal) String() string { return string(d.appendText(nil)) }

func (d Decimal) appendText(dst []byte) []byte {
	if d.Sign() < 0 {
		dst = append(dst, '-')
	}
	switch {
	case d.IsNaN():
		return append(dst, "NaN"...)
	case !d.IsFinite():
		return append(dst, "Infinity"...)
	}
	var buf [MaxDigits + 1]byte
	return appendScaled(dst, d.magnitude().appendDigits(buf[:0]), int(d.Scale))
}

// appendScaled writes digits / 10^scale with no exponent.
func appendScaled(dst, digits []byte, scale int) []byte {
	whole := len(digits) - scale
	switch {
	case scale <= 0:
		return appendZeros(append(dst, digits...), -scale)
	case whole > 0:
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...)
	}
	return append(appendZeros(append(dst, "0."...), -whole), digits...)
}

func appendZeros(dst []byte, n int) []byte {
	for range n {
		dst = append(dst, '0')
	}
	return dst
}

// The binary format is four 16-bit words (number of groups, weight of the
// first, sign, scale) and then the base-10000 groups.
const (
	signPositive    = 0x0000
	signNegative    = 0x4000
	signNaN         = 0xC000
	signInfinity    = 0xD000
	signNegInfinity = 0xF000
	// infinityScale means nothing, but is what PostgreSQL sends.
	infinityScale = 32
)

func (d Decimal) appendBinary(dst []byte) []byte {
	sign, scale := uint16(signPositive), uint16(d.Scale)
	switch {
	case d.IsNaN():
		sign = signNaN
	case d.Special == specialInfinity:
		sign, scale = signInfinity, infinityScale
	case d.Special == specialNegInfinity:
		sign, scale = signNegInfinity, infinityScale
	case d.Hi < 0:
		sign = signNegative
	}
	first, _ := d.leadingGroup()
	last := int32(FloorDiv(int64(-d.Scale), groupDigits))
	for last <= first && d.group(last) == 0 {
		last++
	}
	for _, word := range [...]uint16{uint16(first - last + 1), uint16(first), sign, scale} {
		dst = binary.BigEndian.AppendUint16(dst, word)
	}
	for weight := first; weight >= last; weight-- {
		dst = binary.BigEndian.AppendUint16(dst, uint16(d.group(weight)))
	}
	return dst
}

func parseBinaryDecimal(b []byte) (Decimal, error) {
	word := func(i int) uint16 { return binary.BigEndian.Uint16(b[2*i:]) }
	if len(b) < 8 || len(b) != 8+2*int(word(0)) || word(3) > maxScale {
		return Decimal{}, badBinary(Numeric)
	}
	groups, weight, sign, scale := int(word(0)), int32(int16(word(1))), word(2), int32(word(3))
	switch sign {
	case signNaN:
		return DecimalNaN, nil
	case signInfinity:
		return DecimalInfinity, nil
	case signNegInfinity:
		return DecimalNegInfinity, nil
	case signPositive, signNegative:
	default:
		return Decimal{}, sqlerr.New(sqlerr.InvalidBinaryRepresentation, `invalid sign in external "numeric" value`)
	}
	// Groups well beyond MaxDigits cannot change the result, so a long input costs little.
	coefficient, digitsAfterPoint := new(big.Int), -(weight+1)*groupDigits
	for i := 0; i < groups && coefficient.BitLen() < 256; i++ {
		if word(4+i) >= groupBase {
			return Decimal{}, sqlerr.New(sqlerr.InvalidBinaryRepresentation, `invalid digit in external "numeric" value`)
		}
		coefficient.Mul(coefficient, big.NewInt(groupBase)).Add(coefficient, big.NewInt(int64(word(4+i))))
		digitsAfterPoint += groupDigits
	}
	if sign == signNegative {
		coefficient.Neg(coefficient)
	}
	if extra := digitsAfterPoint - scale; extra > 0 {
		return DecimalFromBig(coefficient.Quo(coefficient, shiftBig(big.NewInt(1), extra)), scale)
	}
	return DecimalFromBig(shiftBig(coefficient, scale-digitsAfterPoint), scale)
}
