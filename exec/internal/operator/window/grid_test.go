package window

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-sql/freshet/exec/internal/operator"
	"github.com/freshet-sql/freshet/planner/plan"
	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

const layout = "2006-01-02T15:04"

func opOf(t *testing.T, size, slide, zone string) *plan.Window {
	span := func(text string) types.Span {
		value, err := types.Parse(types.Interval, []byte(text), nil)
		if err != nil {
			t.Fatal(err)
		}
		return value.Span
	}
	return &plan.Window{Size: span(size), Slide: span(slide), Zone: zone}
}

func gridOf(t *testing.T, size, slide, zone string) *Grid {
	g, err := NewGrid(opOf(t, size, slide, zone), types.TimestampTZ)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func TestWindowsOfATime(t *testing.T) {
	for _, c := range []struct{ size, slide, zone, time, want string }{
		{"1 hour", "1 hour", "", "1969-12-31T23:30", "1969-12-31T23:00/1970-01-01T00:00"},
		{"10 min", "4 min", "", "2025-01-01T00:02", "2024-12-31T23:56/2025-01-01T00:06 2025-01-01T00:00/2025-01-01T00:10"},
		{"1 min", "5 min", "", "2025-01-01T00:02", ""},
		{"3 months", "3 months", "", "1969-11-15T00:00", "1969-10-01T00:00/1970-01-01T00:00"},
		{"1 day", "1 day", "Europe/Berlin", "2025-10-26T22:30", "2025-10-25T22:00/2025-10-26T23:00"},
		{"1 hour", "1 hour", "Europe/Berlin", "2025-10-26T01:30", "2025-10-26T01:00/2025-10-26T02:00"},
		{"6 hours", "6 hours", "Europe/Berlin", "2025-03-30T03:00", "2025-03-29T23:00/2025-03-30T04:00"},
		{"1 hour", "1 hour", "Asia/Kolkata", "2025-01-01T00:10", "2024-12-31T23:30/2025-01-01T00:30"},
		{"2 days", "1 day", "Europe/Berlin", "2025-03-30T12:00", "2025-03-28T23:00/2025-03-30T22:00 2025-03-29T23:00/2025-03-31T22:00"},
		// Havana has midnight twice on this day, and Sao Paulo not at all.
		{"1 day", "1 day", "America/Havana", "2024-11-03T05:30", "2024-11-03T04:00/2024-11-04T05:00"},
		{"1 day", "1 day", "America/Sao_Paulo", "2017-10-15T12:00", "2017-10-15T03:00/2017-10-16T02:00"},
	} {
		g := gridOf(t, c.size, c.slide, c.zone)
		at, err := time.Parse(layout, c.time)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		err = g.Spread([]int64{at.UnixMicro()}, operator.NoWatermark, func(_ []int32, starts []int64) error {
			for _, start := range starts {
				got = append(got, time.UnixMicro(start).UTC().Format(layout)+"/"+time.UnixMicro(g.End(start)).UTC().Format(layout))
			}
			return nil
		})
		if err != nil || !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("%+v: got %v, %v", c, got, err)
		}
	}
}

func TestTumblingWindowsTileTime(t *testing.T) {
	for _, zone := range []string{"Europe/Berlin", "America/Havana", "Australia/Lord_Howe", "Pacific/Apia", "America/St_Johns"} {
		for _, size := range []string{"1 hour", "100 min", "6 hours", "1 day", "7 days", "1 month"} {
			for _, year := range []int{2010, 2011, 2040} {
				g, from := gridOf(t, size, size, zone), time.Date(year, 3, 1, 0, 0, 0, 0, time.UTC)
				for start := g.Last(from.UnixMicro()); start < from.AddDate(1, 0, 0).UnixMicro(); start = g.Next(start) {
					if end := g.End(start); end <= start || g.Last(start) != start || g.Last(end-1) != start || g.First(end-1) != start || g.First(end) != end {
						t.Fatalf("%s in %s: the window from %v to %v is broken", size, zone, time.UnixMicro(start).UTC(), time.UnixMicro(end).UTC())
					}
				}
			}
		}
	}
}

func TestBadSizesAreRefused(t *testing.T) {
	for _, size := range []string{"0", "-1 hour", "1 month 1 day", "2000000000 days"} {
		if _, err := NewGrid(opOf(t, size, size, ""), types.Timestamp); !sqlerr.Is(err, sqlerr.InvalidParameterValue) {
			t.Errorf("%s: got %v", size, err)
		}
	}
}
