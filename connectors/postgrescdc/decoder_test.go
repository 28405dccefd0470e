package postgrescdc

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/connectors/internal/cdc"
	"github.com/freshet-sql/freshet/sql/types"
)

// What needs a server is in test/connectors.

// newDecoder follows table 7, whose columns are (skipped, id, body).
func newDecoder() *decoder {
	columns := []types.Column{{Name: "id", Type: types.Int8}, {Name: "body", Type: types.Text}}
	return &decoder{config: connectors.Config{Columns: columns, Key: []int{0}}, changes: cdc.NewChanges(columns), table: 7, places: []int{1, 2}, width: 3}
}

// tuple encodes a row after its tag. The values "n" and "u" are NULL and unchanged.
func tuple(tag byte, values ...string) string {
	data := binary.BigEndian.AppendUint16([]byte{tag}, uint16(len(values)))
	for _, value := range values {
		if value != "n" && value != "u" {
			data = binary.BigEndian.AppendUint32(append(data, 't'), uint32(len(value)))
		}
		data = append(data, value...)
	}
	return string(data)
}

const ours = "\x00\x00\x00\x07"

var rowMessages = map[string][]string{
	"I" + ours + tuple('N', "x", "1", ""):                              {"+1 1 "},
	"D" + ours + tuple('O', "x", "1", "a"):                             {"-1 1 NULL"},
	"U" + ours + tuple('N', "x", "1", "u"):                             {"+1 1 unchanged"},
	"U" + ours + tuple('K', "n", "1", "n") + tuple('N', "x", "2", "u"): {"-1 1 NULL", "+1 2 unchanged"},
	"U" + ours + tuple('O', "x", "1", "a") + tuple('N', "y", "u", "u"): {"+1 1 a"},
}

func TestRowMessages(t *testing.T) {
	for message, want := range rowMessages {
		d := newDecoder()
		if err := d.decode([]byte(message)); err != nil {
			t.Fatalf("%q: %v", message, err)
		}
		change := d.changes.Take(nil)
		var got []string
		for rows, i := change.Rows[0], 0; i < rows.N; i++ {
			body := string(rows.Columns[1].Bytes(i))
			if change.Unchanged != nil && change.Unchanged[0][1].Has(i) {
				body = "unchanged"
			} else if rows.Columns[1].IsNull(i) {
				body = "NULL"
			}
			got = append(got, fmt.Sprintf("%+d %d %s", rows.Count(i), rows.Columns[0].Ints[i], body))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", message, got, want)
		}
	}
}

func TestShortMessagesAreErrors(t *testing.T) {
	for message := range rowMessages {
		for n := range len(message) {
			if newDecoder().decode([]byte(message[:n])) == nil {
				t.Errorf("%q was accepted", message[:n])
			}
		}
	}
}
