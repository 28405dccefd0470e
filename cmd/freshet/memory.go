package main

import (
	"math"
	"os"
	"runtime/debug"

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

// tuneCollector sets what GOMEMLIMIT and GOGC have not, and returns a floor for the heap. The floor is never written,
// so it takes no memory, but while it is alive a server with little state does not collect after every few vectors.
func tuneCollector(limit int64) (floor []byte) {
	size := int64(leastHeadroom * 100 / headroomPercent)
	if os.Getenv("GOMEMLIMIT") != "" {
		size = min(size, debug.SetMemoryLimit(-1)/16)
	} else if limit > 0 {
		size = min(size, limit/16)
		debug.SetMemoryLimit(limit + min(size, math.MaxInt64-limit))
	}
	if os.Getenv("GOGC") != "" {
		return make([]byte, min(size, leastHeadroom))
	}
	debug.SetGCPercent(int(100 * leastHeadroom / max(size, leastHeadroom)))
	return make([]byte, size)
}
