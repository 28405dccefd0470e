package types

import "github.com/freshet-sql/freshet/sql/sqlerr"

const (
	// A quotient has at least minQuotientDigits significant digits, and at
	// most maxQuotientScale after the point.
	minQuotientDigits = 16
	maxQuotientScale  = 1000
	// groupDigits is the size of PostgreSQL's base-10000 digits, which show in
	// a quotient's scale and in the binary format.
	groupDigits = 4
	groupBase   = 10000
)

var errDivisionByZero = sqlerr.New(sqlerr.DivisionByZero, "division by zero")

// Add returns d+e at the greater of their scales. A smaller scale shows that the sum was rounded.
func (d Decimal) Add(e Decimal) (Decimal, error) {
	switch {
	case d.IsNaN(), e.IsNaN(), d.Special*e.Special < 0:
		return DecimalNaN, nil
	case d.Special|e.Special != 0:
		return Decimal{Special: d.Special | e.Special}, nil
	}
	a, b, scale, ok := align(d, e)
	switch {
	case !ok:
	case (d.Hi < 0) == (e.Hi < 0):
		if sum := a.add(b); sum.fits() {
			return newDecimal(sum, d.Hi < 0, scale), nil
		}
	case a.cmp(b) >= 0:
		return newDecimal(a.sub(b), d.Hi < 0, scale), nil
	default:
		return newDecimal(b.sub(a), e.Hi < 0, scale), nil
	}
	sum := shiftBig(d.Big(), scale-d.Scale)
	return DecimalFromBig(sum.Add(sum, shiftBig(e.Big(), scale-e.Scale)), scale)
}

// Sub returns d-e.
func (d Decimal) Sub(e Decimal) (Decimal, error) { return d.Add(e.Neg()) }

// Mul returns d*e at the sum of their scales.
func (d Decimal) Mul(e Decimal) (Decimal, error) {
	if d.Special|e.Special != 0 {
		sign := d.Sign() * e.Sign()
		if d.IsNaN() || e.IsNaN() || sign == 0 {
			return DecimalNaN, nil
		}
		return Decimal{Special: int32(sign)}, nil
	}
	scale := d.Scale + e.Scale
	if product, ok := d.magnitude().mul(e.magnitude()); ok && scale <= maxScale {
		return newDecimal(product, d.Hi^e.Hi < 0, scale), nil
	}
	product := d.Big()
	return DecimalFromBig(product.Mul(product, e.Big()), scale)
}

// Div returns d/e, at a scale that gives at least 16 significant digits.
func (d Decimal) Div(e Decimal) (Decimal, error) {
	switch {
	case d.IsNaN(), e.IsNaN(), !d.IsFinite() && !e.IsFinite():
		return DecimalNaN, nil
	case e.Sign() == 0:
		return Decimal{}, errDivisionByZero
	case !d.IsFinite():
		return Decimal{Special: int32(d.Sign() * e.Sign())}, nil
	case !e.IsFinite():
		return Decimal{}, nil
	}
	scale := quotientScale(d, e)
	shift := scale - d.Scale + e.Scale
	if shift < 0 {
		return roundedQuotient(d.Big(), shiftBig(e.Big(), -shift), scale)
	}
	divisor := e.magnitude()
	if numerator, ok := d.magnitude().shift(shift); ok && divisor.hi == 0 {
		quotient, rest := numerator.divMod(divisor.lo)
		if rest >= divisor.lo-rest {
			quotient = quotient.add(uint128{lo: 1})
		}
		return newDecimal(quotient, d.Hi^e.Hi < 0, scale), nil
	}
	return roundedQuotient(shiftBig(d.Big(), shift), e.Big(), scale)
}

func quotientScale(d, e Decimal) int32 {
	dWeight, dFirst := d.leadingGroup()
	eWeight, eFirst := e.leadingGroup()
	weight := dWeight - eWeight
	if dFirst <= eFirst {
		weight--
	}
	return min(max(minQuotientDigits-weight*groupDigits, d.Scale, e.Scale), maxQuotientScale)
}

// leadingGroup returns the first non-zero base-10000 digit of d, and the power of 10000 that it stands for.
func (d Decimal) leadingGroup() (weight int32, group uint64) {
	magnitude := d.magnitude()
	if magnitude.isZero() {
		return 0, 0
	}
	weight = int32(FloorDiv(int64(magnitude.digits()-d.Scale-1), groupDigits))
	return weight, d.group(weight)
}

// group returns the base-10000 digit of d that stands for 10000^weight.
func (d Decimal) group(weight int32) uint64 {
	below := d.Scale + weight*groupDigits
	_, group := d.magnitude().drop(below).divMod(groupBase)
	if below < 0 {
		return group * powersOfTen[min(-below, groupDigits)].lo % groupBase
	}
	return group
}

// Mod returns the remainder of d/e, which has d's sign.
func (d Decimal) Mod(e Decimal) (Decimal, error) {
	switch {
	case d.IsNaN(), e.IsNaN():
		return DecimalNaN, nil
	case e.Sign() == 0:
		return Decimal{}, errDivisionByZero
	case !d.IsFinite():
		return DecimalNaN, nil
	case !e.IsFinite():
		return d, nil
	}
	a, b, scale, ok := align(d, e)
	if ok && b.hi == 0 {
		_, rest := a.divMod(b.lo)
		return newDecimal(uint128{lo: rest}, d.Hi < 0, scale), nil
	}
	rest := shiftBig(d.Big(), scale-d.Scale)
	return DecimalFromBig(rest.Rem(rest, shiftBig(e.Big(), scale-e.Scale)), scale)
}
