package accumulate

import (
	"iter"

	"github.com/freshet-sql/freshet/exec/batch"
	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

// maxCollected bounds a vector of collected values, as PostgreSQL bounds one value.
const maxCollected = 1 << 30

// collection is the rows of one group, in order.
type collection struct {
	*call
	bag *bag
	// entries yields each row's position, from 0, and its entry in the bag.
	entries iter.Seq2[int, int32]
}

func (c collection) arg(i int, entry int32) types.Value { return c.bag.values[i].Value(entry) }

// collector returns the builder of a function that joins all of a group's rows into one value.
func collector(join func(dst []byte, rows collection) ([]byte, error)) func(*call) {
	return func(c *call) {
		b := keep(c, newBag(c, c.args, bagRules{order: c.order, distinct: c.Distinct, separate: c.appendOnly && !c.Distinct}))
		c.result = func(out *batch.Vector, groups []int32) (err error) {
			var entries []int32
			rows := collection{c, b, func(yield func(int, int32) bool) { b.eachCopy(entries, yield) }}
			for _, g := range groups {
				if entries = b.sorted(g); len(entries) == 0 {
					out.AppendNull()
					continue
				}
				if out.Data, err = join(out.Data, rows); err != nil {
					return err
				}
				if len(out.Data) > maxCollected {
					return sqlerr.New(sqlerr.ProgramLimitExceeded, "the results of %s take more than 1 GB", c.Func)
				}
				out.EndBytes()
			}
			return nil
		}
	}
}

// buildSet builds collect_set.
func buildSet(c *call) {
	c.Distinct, c.order = true, byValue
	collector(func(dst []byte, rows collection) ([]byte, error) {
		for _, entry := range rows.entries {
			if value := rows.arg(0, entry); !value.Null {
				dst = types.AppendElement(dst, rows.args[0], value)
			}
		}
		return dst, nil
	})(c)
}

func appendArray(dst []byte, rows collection) ([]byte, error) {
	for _, entry := range rows.entries {
		dst = types.AppendElement(dst, rows.args[0], rows.arg(0, entry))
	}
	return dst, nil
}

func appendStrings(dst []byte, rows collection) ([]byte, error) {
	for i, entry := range rows.entries {
		if i > 0 {
			dst = append(dst, rows.arg(1, entry).Bytes...)
		}
		dst = append(dst, rows.arg(0, entry).Bytes...)
	}
	return dst, nil
}

func appendJSONArray(dst []byte, rows collection) ([]byte, error) {
	start := len(dst)
	dst = append(dst, '[')
	for i, entry := range rows.entries {
		if i > 0 {
			dst = append(dst, ", "...)
			if t := rows.args[0]; (t.Array || t.ID == types.RecordID) && !rows.arg(0, entry).Null {
				dst = append(dst, "\n "...)
			}
		}
		dst = rows.appendJSON(dst, 0, entry)
	}
	return rows.finishJSON(append(dst, ']'), start)
}

func appendJSONObject(dst []byte, rows collection) ([]byte, error) {
	if t := rows.args[0]; t.Array || t.ID == types.RecordID || t.ID == types.JSONID || t.ID == types.JSONBID {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "key value must be scalar, not array, composite, or json")
	}
	start := len(dst)
	dst = append(dst, "{ "...)
	var key []byte
	for i, entry := range rows.entries {
		if rows.arg(0, entry).Null {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "field name must not be null")
		}
		if i > 0 {
			dst = append(dst, ", "...)
		}
		if key = rows.appendJSON(key[:0], 0, entry); key[0] == '"' {
			dst = append(dst, key...)
		} else {
			dst = types.AppendJSONString(dst, key)
		}
		dst = rows.appendJSON(append(dst, " : "...), 1, entry)
	}
	return rows.finishJSON(append(dst, " }"...), start)
}

func (c collection) appendJSON(dst []byte, arg int, entry int32) []byte {
	value := c.arg(arg, entry)
	if value.Null {
		return append(dst, "null"...)
	}
	return types.AppendJSON(dst, c.args[arg], value, c.set.spec.settings)
}

// finishJSON puts the JSON from start onward in canonical form, if the result is jsonb.
func (c collection) finishJSON(dst []byte, start int) ([]byte, error) {
	if c.Type.ID != types.JSONBID {
		return dst, nil
	}
	value, err := types.Parse(types.JSONB, dst[start:], nil)
	return append(dst[:start], value.Bytes...), err
}
