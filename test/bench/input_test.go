package bench

import (
	"bufio"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/freshet-sql/freshet/test/internal/harness"
	"github.com/freshet-sql/freshet/test/internal/services"
)

// The input has Nexmark's shape: for every 46 bids there are 3 new auctions and 1 new person.
const (
	fullBids       = 10_000_000
	bidsPerSecond  = 9200
	filesPerStream = 20
	firstID        = 1000
	// inputVersion must change with the generator, or an old input would be reused.
	inputVersion = "1"
)

var (
	startOfEvents = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	channels      = []string{"search", "social", "mail", "partner"}
)

// input returns a folder that holds bids/ and auctions/, as JSON Lines in time order.
func input(t testing.TB, bids int) string {
	return services.Cached(t, fmt.Sprint("bids-", bids), []string{inputVersion}, func(dir string) {
		g := generator{rand.New(rand.NewPCG(1, 1))}
		writeStream(t, filepath.Join(dir, "bids"), bids, g.appendBid)
		writeStream(t, filepath.Join(dir, "auctions"), bids*3/46, g.appendAuction)
	})
}

func writeStream(t testing.TB, dir string, rows int, appendRow func([]byte, int) []byte) {
	harness.Check(t, os.Mkdir(dir, 0o755))
	for part := range filesPerStream {
		file := harness.Must(os.Create(filepath.Join(dir, fmt.Sprintf("%02d.json", part))))(t)
		out := bufio.NewWriterSize(file, 1<<20)
		for i := rows * part / filesPerStream; i < rows*(part+1)/filesPerStream; i++ {
			_, _ = out.Write(appendRow(out.AvailableBuffer(), i)) // Flush reports a failed write
		}
		harness.Check(t, out.Flush())
		// Otherwise the server's first sync would wait for these pages.
		harness.Check(t, file.Sync())
		harness.Check(t, file.Close())
	}
}

type generator struct{ *rand.Rand }

func (g generator) appendBid(dst []byte, i int) []byte {
	price := int(100 * math.Pow(10, 6*g.Float64()))
	return fmt.Appendf(dst, `{"auction":%d,"bidder":%d,"price":%d,"channel":"%s","url":"https://www.example.com/%s/%s/item.htm?query=1","ts":"%s","extra":"%s"}`+"\n",
		g.recent(i*3/46, 100, 0.5), g.recent(i/46, 1000, 0.75), price, channels[g.IntN(len(channels))],
		g.word(3, 7), g.word(3, 7), timeOfBid(i), g.word(25, 47))
}

func (g generator) appendAuction(dst []byte, i int) []byte {
	bid := i * 46 / 3
	return fmt.Appendf(dst, `{"id":%d,"seller":%d,"category":%d,"item":"%s","ts":"%s","expires":"%s"}`+"\n",
		firstID+i, g.recent(i/3, 1000, 0.75), 10+g.IntN(5), g.word(8, 20), timeOfBid(bid), timeOfBid(bid+g.IntN(20*bidsPerSecond)))
}

// recent picks the one hot id of the newest hundred, or else any of the last few.
func (g generator) recent(newest, few int, hotShare float64) int {
	if g.Float64() < hotShare {
		return firstID + newest/100*100
	}
	return firstID + newest - g.IntN(min(few, newest+1))
}

func (g generator) word(shortest, longest int) []byte {
	letters := make([]byte, shortest+g.IntN(longest-shortest+1))
	for i := range letters {
		letters[i] = byte('a' + g.IntN(26))
	}
	return letters
}

func timeOfBid(i int) string {
	return startOfEvents.Add(time.Duration(i) * time.Second / bidsPerSecond).Format("2006-01-02 15:04:05.000")
}
