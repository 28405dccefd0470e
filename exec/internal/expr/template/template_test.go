package template

import (
	"testing"
	"time"

	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

var thursday = time.Date(2024, 2, 1, 13, 5, 6, 789000000, time.UTC).UnixMicro()

func TestTimesAreReadAsWritten(t *testing.T) {
	for template, want := range map[string]string{
		`YYYYMMDD"T"HH24MISS.US`:                 "20240201T130506.789000",
		`Day, FMDDth MON Y,YYY HH:MI:SS.MS p.m.`: "Thursday , 1st FEB 2,024 01:05:06.789 p.m.",
		`IYYY-IW-ID SSSS.FF3`:                    "2024-05-4 47106.789",
		`J HH24:MI:SS.MS TZH:TZM`:                "2460342 13:05:06.789 +00:00",
	} {
		compiled := CompileTime(template)
		if got := string(compiled.AppendTimestamp(nil, thursday, time.UTC)); got != want {
			t.Errorf("%s: wrote %q, want %q", template, got, want)
		}
		if r, err := compiled.Parse(want); err != nil || r.Date*types.MicrosPerDay+r.Clock != thursday {
			t.Errorf("%s: read %+v, %v", template, r, err)
		}
	}
}

func TestNumbersAreReadAsWritten(t *testing.T) {
	number, _ := types.ParseDecimal([]byte("-1234.5"))
	for template, want := range map[string]string{
		"99,999.99": " -1,234.50", "FM99999.99": "-1234.5", "000000.0S": "001234.5-", "9999D9PR": "<1234.5>", "MI99999.9": "- 1234.5",
	} {
		compiled, err := CompileNumber(template)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := compiled.AppendDecimal(nil, number); err != nil || string(got) != want {
			t.Errorf("%s: wrote %q, %v, want %q", template, got, err, want)
		}
		if got, err := compiled.Parse(want); err != nil || got.Cmp(number) != 0 {
			t.Errorf("%s: read %s, %v", template, got, err)
		}
	}
}

// FuzzTemplates holds that any template and input give a value or a user's error.
func FuzzTemplates(f *testing.F) {
	f.Add(`FMDDth Mon YYYY "at" HH:MI am TZH`, "1st Feb 2024 at 1:05 pm -3", int64(1))
	f.Add(`S9,990.09TH V RM`, "-1,234.5", int64(-77))
	f.Fuzz(func(t *testing.T, template, text string, n int64) {
		check := func(_ any, err error) {
			if sqlerr.Is(err, sqlerr.InternalError) {
				t.Errorf("%q and %q: %v", template, text, err)
			}
		}
		times := CompileTime(template)
		check(times.Parse(text))
		check(times.AppendSpan(times.AppendTimestamp(nil, n/64, time.UTC), types.Span{Months: int32(n), Days: int32(n >> 8), Micros: n}))
		if numbers, err := CompileNumber(template); err == nil {
			check(numbers.Parse(text))
			check(numbers.AppendDecimal(numbers.AppendFloat(nil, float64(n)/8, 15), types.DecimalFromInt(n)))
		}
	})
}
