package binlog

import (
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/freshet-sql/freshet/sql/sqlerr"
)

func TestValues(t *testing.T) {
	for _, c := range []struct {
		column     Column
		data, want string
	}{
		{Column{Type: Decimal, precision: 14, scale: 4}, "81000000010001", "1000000001.0001"},
		{Column{Type: Decimal, precision: 14, scale: 4}, "7efffffffefffe", "-1000000001.0001"},
		{Column{Type: Int24}, "000080", "-8388608"},
		{Column{Type: Time, scale: 2}, "7fffffff", "-00:00:00.01"},
		{Column{Type: Timestamp, scale: 1}, "000000015a", "1970-01-01 00:00:01.9"},
	} {
		data, _ := hex.DecodeString(c.data)
		if got, err := c.column.AppendText(nil, data, false); err != nil || string(got) != c.want {
			t.Errorf("%s gave %s, %v; want %s", c.data, got, err, c.want)
		}
	}
}

func TestUnknownEventsStopUnlessMarkedIgnorable(t *testing.T) {
	event := make([]byte, headerSize)
	event[typeOffset] = 99
	if err := NewParser(nil).dispatch(event); !sqlerr.Is(err, sqlerr.FeatureNotSupported) {
		t.Errorf("got %v", err)
	}
	event[flagsOffset] = ignorableFlag
	if err := NewParser(nil).dispatch(event); err != nil {
		t.Error(err)
	}
}

func TestJSONIsPatchedAndDamageIsAnError(t *testing.T) {
	document := []byte("\x00\x01\x00\x0c\x00\x0b\x00\x01\x00\x05\x07\x00b") // {"b": 7}
	patch := []byte("\x01\x06$.\"a \"\x02\x04\x01")
	if got, err := AppendJSON(nil, document, patch); err != nil || string(got) != `{"b": 7, "a ": true}` {
		t.Errorf("got %s, %v", got, err)
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		both := slices.Concat(document, patch)
		both[random.IntN(len(both))] = byte(random.IntN(256))
		if _, err := AppendJSON(nil, both[:len(document)], both[len(document):]); err != nil && !sqlerr.Is(err, sqlerr.DataCorrupted) {
			t.Fatalf("%x gave %v", both, err)
		}
	}
}
