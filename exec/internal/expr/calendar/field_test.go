package calendar

import (
	"testing"
	"time"

	"github.com/freshet-sql/freshet/sql/types"
)

func TestDateFieldsAgreeWithTheStandardLibrary(t *testing.T) {
	for date := int64(-40000); date < 40000; date += 3 {
		day := time.UnixMicro(date * types.MicrosPerDay).UTC()
		isoYear, week := day.ISOWeek()
		for unit, want := range map[Unit]int{
			Year: day.Year(), Month: int(day.Month()), Day: day.Day(), Week: week,
			ISOYear: isoYear, DayOfWeek: int(day.Weekday()), DayOfYear: day.YearDay(),
		} {
			if got := DateField(unit, date); got != int64(want) {
				t.Fatalf("%s of %s: got %d, want %d", spellings[unit], day, got, want)
			}
		}
	}
}

func TestTruncateFollowsTheZone(t *testing.T) {
	berlin, err := types.LoadZone("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	// The first of the two times that Berlin's clocks showed 02:30 that day.
	moment := time.Date(2025, 10, 26, 0, 30, 0, 0, time.UTC)
	for name, want := range map[string]string{
		"hour": "2025-10-26 00:00:00", "day": "2025-10-25 22:00:00", "week": "2025-10-19 22:00:00",
		"quarter": "2025-09-30 22:00:00", "decade": "2019-12-31 23:00:00", "century": "2000-12-31 23:00:00",
	} {
		unit, err := ParseUnit(name, types.TimestampTZ)
		start, _ := Truncate(unit, moment.UnixMicro(), berlin)
		if got := time.UnixMicro(start).UTC().Format(time.DateTime); err != nil || got != want {
			t.Errorf("%s: got %s, %v, want %s", name, got, err, want)
		}
	}
}
