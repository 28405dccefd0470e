package main

import (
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

// tuneCollector sets the collector's limit, unless GOMEMLIMIT has, and returns a floor for
// the heap. The floor is never written, so it takes no memory, but while it is
// alive a server with little state does not collect after every few vectors.
func tuneCollector(limit int64) (floor []byte) {
	if limit > 0 && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit)
	}
	return make([]byte, min(64<<20, debug.SetMemoryLimit(-1)/16))
}
