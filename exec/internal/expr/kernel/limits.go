package kernel

import (
	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

const (
	// maxValueBytes bounds a value that a function can make much larger than its
	// arguments, as repeat, lpad and replace can.
	maxValueBytes = 64 << 20
	// maxArrayLength bounds an array that a function makes from a number.
	maxArrayLength = 1 << 20
	// maxPatternBytes bounds a pattern or a template, whose compiled form is much larger.
	maxPatternBytes = 256 << 10
	// maxVectorBytes bounds one function's results for a batch, well inside the
	// reach of a vector's 32-bit offsets.
	maxVectorBytes = 1 << 30
)

var (
	errValueTooLarge = sqlerr.New(sqlerr.ProgramLimitExceeded, "requested length too large").
				WithDetail("A function's result can have at most %d bytes.", maxValueBytes)
	errPatternTooLarge = sqlerr.New(sqlerr.ProgramLimitExceeded, "pattern is too long").
				WithDetail("A pattern or template can have at most %d bytes.", maxPatternBytes)
	errVectorTooLarge = sqlerr.New(sqlerr.ProgramLimitExceeded, "results are too large").
				WithDetail("A function's results for one batch of rows can have at most %d bytes.", maxVectorBytes)
)

// bounded returns a value that has been built, unless it is too large.
func bounded(value []byte) ([]byte, error) {
	if len(value) > maxValueBytes {
		return nil, errValueTooLarge
	}
	return value, nil
}

// Spread is v.Take for rows that repeat, and so could outgrow memory.
func Spread(v *batch.Vector, rows []int32) (*batch.Vector, error) {
	if len(v.Offsets) > 0 && len(v.Data)*len(rows) > maxVectorBytes {
		size := 0
		for _, row := range rows {
			size += len(v.Bytes(int(row)))
		}
		if size > maxVectorBytes {
			return nil, errVectorTooLarge
		}
	}
	return v.Take(rows), nil
}
