package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// defaultMemory returns two thirds of the machine's or its control group's, since the
// process may go half as far again beyond its limit. It is 0, no limit, if neither is known.
func defaultMemory() int64 {
	available, _ := memlimit.FromSystem()
	if limit, err := memlimit.FromCgroup(); err == nil && (limit < available || available == 0) {
		available = limit
	}
	return int64(available / 3 * 2)
}

const (
	// The heap grows by leastHeadroom and a share of what is alive before it is collected.
	leastHeadroom = 64 << 20
	// State holds no pointers, so collecting costs little however much there is, and the share can be small.
	headroomPercent = 25
)

// tuneCollector sets what GOMEMLIMIT and GOGC have not.
func tuneCollector(limit int64) {
	if limit > 0 && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit)
	}
	if os.Getenv("GOGC") == "" {
		keepHeadroom(min(leastHeadroom, debug.SetMemoryLimit(-1)/8))
	}
}

// keepHeadroom restates the headroom as a percentage, now and after each collection. A large
// unused allocation would do as much, but the runtime sometimes clears one, which makes it resident.
func keepHeadroom(bytes int64) {
	// The runtime scales its own least heap, which is this, by the percentage too.
	const leastHeap = 4 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(headroomPercent + int(100*bytes/max(int64(live[0].Value.Uint64()), leastHeap)))
	runtime.AddCleanup(new(*byte), keepHeadroom, bytes)
}
