package message

import (
	"encoding/hex"
	"time"
)

// Layouts that the types' input functions read.
const (
	dateLayout      = `"2006-01-02"`
	timeLayout      = `"15:04:05.999999"`
	localLayout     = `"2006-01-02T15:04:05.999999"`
	timestampLayout = `"2006-01-02T15:04:05.999999Z"`
)

// appendTime appends a JSON string.
func appendTime(dst []byte, t time.Time, layout string) []byte {
	return t.UTC().AppendFormat(dst, layout)
}

// appendBytea appends a JSON string.
func appendBytea(dst, data []byte) []byte {
	return append(hex.AppendEncode(append(dst, `"\\x`...), data), '"')
}
