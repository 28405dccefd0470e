package types

import (
	"cmp"
	"encoding/binary"
	"math/big"
	"math/bits"
	"strconv"
)

// uint128 is the magnitude of a Decimal's coefficient.
type uint128 struct{ hi, lo uint64 }

// wordDigits is how many decimal digits always fit in 64 bits.
const wordDigits = 19

var powersOfTen = func() (powers [MaxDigits + 1]uint128) {
	powers[0].lo = 1
	for i := 1; i < len(powers); i++ {
		powers[i], _ = powers[i-1].mul(uint128{lo: 10})
	}
	return powers
}()

func (u uint128) isZero() bool { return u.hi|u.lo == 0 }

func (u uint128) cmp(v uint128) int {
	if u.hi != v.hi {
		return cmp.Compare(u.hi, v.hi)
	}
	return cmp.Compare(u.lo, v.lo)
}

// fits reports whether u has at most MaxDigits digits.
func (u uint128) fits() bool {
	const hi, lo = 0x4B3B4CA85A86C47A, 0x098A224000000000 // 10^38
	return u.hi < hi || u.hi == hi && u.lo < lo
}

func (u uint128) add(v uint128) uint128 {
	lo, carry := bits.Add64(u.lo, v.lo, 0)
	return uint128{u.hi + v.hi + carry, lo}
}

func (u uint128) sub(v uint128) uint128 {
	lo, borrow := bits.Sub64(u.lo, v.lo, 0)
	return uint128{u.hi - v.hi - borrow, lo}
}

// mul returns u*v, and whether that fits.
func (u uint128) mul(v uint128) (uint128, bool) {
	if v.hi != 0 {
		u, v = v, u
	}
	hi, lo := bits.Mul64(u.lo, v.lo)
	over, middle := bits.Mul64(u.hi, v.lo)
	hi, carry := bits.Add64(hi, middle, 0)
	product := uint128{hi, lo}
	return product, v.hi|over|carry == 0 && product.fits()
}

// shift returns u*10^n, and whether that fits.
func (u uint128) shift(n int32) (uint128, bool) {
	if n > MaxDigits {
		return u, u.isZero()
	}
	return u.mul(powersOfTen[n])
}

func (u uint128) divMod(divisor uint64) (uint128, uint64) {
	lo, rest := bits.Div64(u.hi%divisor, u.lo, divisor)
	return uint128{u.hi / divisor, lo}, rest
}

// drop removes the last n digits.
func (u uint128) drop(n int32) uint128 {
	for ; n > 0 && !u.isZero(); n -= wordDigits {
		u, _ = u.divMod(powersOfTen[min(n, wordDigits)].lo)
	}
	return u
}

// dropRounding removes the last n digits, at least one, rounding halves up.
func (u uint128) dropRounding(n int32) uint128 {
	return u.drop(n - 1).add(uint128{lo: 5}).drop(1)
}

// digits counts decimal digits; zero has none.
func (u uint128) digits() int32 {
	length := bits.Len64(u.lo)
	if u.hi != 0 {
		length = 64 + bits.Len64(u.hi)
	}
	n := int32(length * 1233 >> 12) // 1233/4096 is just under log10(2)
	if u.cmp(powersOfTen[n]) >= 0 {
		n++
	}
	return n
}

func (u uint128) appendDigits(dst []byte) []byte {
	if u.hi == 0 {
		return strconv.AppendUint(dst, u.lo, 10)
	}
	high, low := u.divMod(powersOfTen[wordDigits].lo)
	return appendPadded(strconv.AppendUint(dst, high.lo, 10), low, wordDigits)
}

func (u uint128) big() *big.Int {
	var buf [16]byte
	binary.BigEndian.PutUint64(buf[:], u.hi)
	binary.BigEndian.PutUint64(buf[8:], u.lo)
	return new(big.Int).SetBytes(buf[:])
}

// uint128FromBig returns the magnitude of n, and whether that fits.
func uint128FromBig(n *big.Int) (uint128, bool) {
	if n.BitLen() > 128 {
		return uint128{}, false
	}
	var buf [16]byte
	n.FillBytes(buf[:])
	u := uint128{binary.BigEndian.Uint64(buf[:]), binary.BigEndian.Uint64(buf[8:])}
	return u, u.fits()
}

// appendPadded writes n with leading zeros to make at least width digits.
func appendPadded(dst []byte, n uint64, width int) []byte {
	for i := width - 1; i > 0 && n < powersOfTen[i].lo; i-- {
		dst = append(dst, '0')
	}
	return strconv.AppendUint(dst, n, 10)
}
