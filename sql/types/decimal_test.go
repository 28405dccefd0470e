package types_test

import (
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

var decimalOperators = map[string]func(types.Decimal, types.Decimal) (types.Decimal, error){
	"+": types.Decimal.Add, "-": types.Decimal.Sub, "*": types.Decimal.Mul, "/": types.Decimal.Div, "%": types.Decimal.Mod,
	"round": func(d, e types.Decimal) (types.Decimal, error) { return d.Round(int32(e.Lo)) },
	"trunc": func(d, e types.Decimal) (types.Decimal, error) { return d.Trunc(int32(e.Lo)) },
}

func calculate(t *testing.T, _ *section, input string) string {
	words := strings.Fields(input)
	result, err := decimalOperators[words[1]](decimal(t, words[0]), decimal(t, words[2]))
	if err != nil {
		return describe(err)
	}
	return result.String()
}

func decimal(t testing.TB, text string) types.Decimal {
	return must(types.ParseDecimal([]byte(text)))(t)
}

func TestArithmetic(t *testing.T) {
	checkFile(t, "arithmetic", func(ask oracle, _ *section, input string) string {
		words := strings.Fields(input)
		return ask("SELECT $1::numeric "+words[1]+" $2::numeric", words[0], words[2])
	}, calculate)
}

func TestRoundingAndTheLimitOfDigits(t *testing.T) {
	nines := strings.Repeat("9", types.MaxDigits)
	const overflow = "22003 value overflows numeric format"
	for input, want := range map[string]string{
		"2.5 round 0": "3", "-2.45 round 1": "-2.5", "1 round 2": "1.00", "1250 round -2": "1300", "5 round -50": "0",
		"-2.49 trunc 1": "-2.4", "1299 trunc -2": "1200", nines + " round -1": overflow, nines + " round 5": nines,
		nines + " + 1": overflow, nines + " + 0.4": nines, "1e19 * 1e19": overflow, "1e37 / 0.01": overflow,
		"2e30 / 3":                  "666666666666666666666666666667",
		"0." + nines + "9 + 0":      "1." + strings.Repeat("0", 37),
		"0." + nines + " * 0.5":     "0.5" + strings.Repeat("0", 37),
		"1e30 / 3.0000000000000000": "333333333333333333333333333333.33333333",
	} {
		if got := calculate(t, nil, input); got != want {
			t.Errorf("%s = %s, want %s", input, got, want)
		}
	}
}

func exact(d types.Decimal) *big.Rat {
	r, _ := new(big.Rat).SetString(d.String())
	return r
}

// Whatever path it takes, a result is within half its last digit of the truth, or too large.
func TestArithmeticAgreesWithRationals(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() types.Decimal {
		text := []byte{"+-"[random.IntN(2)], '1'}
		for range random.IntN(types.MaxDigits) {
			text = append(text, "0123456789900"[random.IntN(13)])
		}
		d := decimal(t, string(text))
		d.Scale = random.Int32N(42)
		return d
	}
	limit, _ := new(big.Rat).SetString(strings.Repeat("9", types.MaxDigits))
	for range 3000 {
		a, b := draw(), draw()
		if got, want := a.Cmp(b), exact(a).Cmp(exact(b)); got != want {
			t.Fatalf("comparing %s with %s gave %d", a, b, got)
		}
		if want, _ := exact(a).Float64(); a.Float64() != want {
			t.Fatalf("%s became the float %v", a, a.Float64())
		}
		checkRoundTrips(t, types.Numeric, types.Value{Decimal: a}, nil)
		for name, op := range map[string]func(z, x, y *big.Rat) *big.Rat{"+": (*big.Rat).Add, "*": (*big.Rat).Mul, "/": (*big.Rat).Quo} {
			want := op(new(big.Rat), exact(a), exact(b))
			got, err := decimalOperators[name](a, b)
			if err != nil && want.Abs(want).Cmp(limit) > 0 {
				continue
			}
			miss := want.Abs(want.Sub(want, exact(got)))
			if err != nil || miss.Cmp(exact(types.Decimal{Lo: 5, Scale: got.Scale + 1})) > 0 {
				t.Fatalf("%s %s %s = %s, %v", a, name, b, got, err)
			}
		}
	}
}

func TestDecimalCasts(t *testing.T) {
	if got := must(decimal(t, "-9223372036854775807.5").Int64())(t); got != -1<<63 {
		t.Errorf("the least bigint became %d", got)
	}
	if _, err := decimal(t, "9223372036854775807.5").Int64(); !sqlerr.Is(err, sqlerr.NumericValueOutOfRange) {
		t.Errorf("rounding past the greatest bigint gave %v", err)
	}
	for want, got := range map[string]types.Decimal{
		"-7":                    types.DecimalFromInt(-7),
		"0.333333333333333":     must(types.DecimalFromFloat(1.0 / 3))(t),
		"100000000000000000000": must(types.DecimalFromFloat(1e20))(t),
		"0.1":                   must(types.DecimalFromFloat4(float64(float32(0.1))))(t),
		"1200":                  must(types.DecimalFromBig(big.NewInt(12), -2))(t),
	} {
		if got.String() != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
