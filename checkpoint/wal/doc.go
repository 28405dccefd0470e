// Package wal is the write-ahead log: an ordered list of records, each with a
// time and an opaque handle. Back ends register by URL scheme, and package
// waltest checks that one keeps the promises of [Log].
//
// # On a local disk
//
// A log is a folder:
//
//	manifest                  which segments make up the log
//	0000000000000000.segment  records; named for its base, in 16 hex digits
//	reserve                   zeros: the space set aside for a full disk
//	lock                      empty; the writer holds flock on it
//
// A position is a segment's base plus an offset in its file. Each segment ends
// where the next begins, so positions only grow. Integers are little-endian and
// checksums are CRC-32C. The manifest and each segment start alike:
//
//	offset  size
//	     0     8  "FRESHMAN" or "FRESHSEG"
//	     8     4  format version, 1
//	    12     4  checksum of bytes 0 to 11
//	    16     4  checksum of the file's name and then: the rest of a manifest,
//	              or bytes 20 to 27 of a segment
//	    20     8  the log's random identity
//
// The manifest, which is replaced by renaming manifest.new, goes on:
//
//	28     8  trimmed: records before this position are gone
//	36     8  settled: records before this position were acknowledged
//	44    8n  the bases of the segments, ascending
//
// A segment goes on with records, back to back, and then perhaps zeros:
//
//	 0     8  the record's own position
//	 8     8  the position of the first record of its append
//	16     8  length of the data
//	24     8  time: seconds since 1970, signed
//	32     4  time: nanoseconds
//	36     4  1 on the last record of an append, otherwise 0
//	40     4  checksum of the data
//	44     4  checksum of the log's identity and then bytes 0 to 43
//	48        data
//
// An append never spans segments. The zeros are written ahead of small appends,
// so that their syncs need not change the file's length or blocks.
//
// A handle is the byte 1 and then, big-endian in 8 bytes each, the log's identity
// and the positions at which the record starts and ends.
//
// # Torn tails and damage
//
// A disk is trusted to write a sector whole or not at all, in any order. An
// append starts only once the one before it is synced, so a crash tears at most
// the last. To find the end, read from the settled position, which lies in the
// last segment, to the first record that is not valid. If a valid header further
// on belongs to an append that starts after that record, the record was
// acknowledged and is damaged. Otherwise the log ends with the last whole append.
//
// Any invalid record before the settled position is damage. Closing, trimming and
// starting a segment all settle the whole log. That leaves one case open: damage
// to the last append before a crash looks like a tear, and is cut as one.
package wal
