package format

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

const bidColumns = "auction int8, bidder int8, price int8, channel text, url text, ts timestamp, extra text"

// bids returns a block's worth of lines in one style: regular, nested (with
// escapes and nulls too), shuffled (nested, and keys in a new order on every line) or csv.
func bids(style string) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	at := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	var data []byte
	for len(data) < BlockSize {
		at = at.Add(109 * time.Microsecond)
		values := []string{
			fmt.Sprint(1000 + random.IntN(600000)), fmt.Sprint(1000 + random.IntN(200000)), fmt.Sprint(random.IntN(100000000) >> random.IntN(20)),
			fmt.Sprintf(`"channel-%d"`, random.IntN(10000)), fmt.Sprintf(`"https://www.example.com/%x/item.htm?query=1"`, random.Uint32()),
			at.Format(`"2006-01-02 15:04:05.000"`), `"` + strings.Repeat("x", 10+random.IntN(40)) + `"`,
		}
		if style == CSV {
			data = append(data, strings.ReplaceAll(strings.Join(values, ","), `"`, "")+"\n"...)
			continue
		}
		if style != "regular" {
			values[3] = []string{"null", `"caf\u00e9 \"one\""`, values[3], values[3]}[random.IntN(4)]
			values[6] = fmt.Sprintf(`{"tags":["a","bc"],"score":%d.5,"ok":true}`, random.IntN(100))
		}
		for i, name := range []string{"auction", "bidder", "price", "channel", "url", "ts", "extra"} {
			values[i] = `"` + name + `":` + values[i]
		}
		if style == "shuffled" {
			random.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
		}
		data = append(data, "{"+strings.Join(values, ",")+"}\n"...)
	}
	return data
}

func BenchmarkDecode(b *testing.B) {
	for _, style := range []string{"regular", "nested", "shuffled", CSV} {
		for _, read := range [][]int{{0, 2, 5}, {0, 1, 2, 3, 4, 5}} {
			b.Run(fmt.Sprintf("%s/%d columns", style, len(read)), func(b *testing.B) {
				schema, format := declare(b, bidColumns), JSON
				if schema.Read = read; style == CSV {
					format = CSV
				}
				d, block := NewDecoder(options(b, format), schema), &Block{Data: bids(style)}
				b.SetBytes(int64(len(block.Data)))
				for b.Loop() {
					block.rows = block.rows[:0]
					if _, faults := d.Decode(block); len(faults) > 0 {
						b.Fatal(faults[0].Err)
					}
				}
			})
		}
	}
}
