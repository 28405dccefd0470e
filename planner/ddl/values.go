package ddl

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-sql/freshet/sql/ast"
	"github.com/freshet-sql/freshet/sql/sqlerr"
	"github.com/freshet-sql/freshet/sql/types"
)

// forever is the value of an option that sets no limit on time.
const forever = "forever"

// advice is the failure to read an option's value: a sentence on what is valid.
type advice string

func (a advice) Error() string { return string(a) }

// ownOption is one of the server's own options, which sets a part of a T.
type ownOption[T any] struct {
	// fallback is the value when none is written; empty leaves T alone.
	fallback string
	set      func(target T, value string) error
}

// optionSet is the options that a kind of object takes, by name.
type optionSet[T any] map[string]ownOption[T]

func (set optionSet[T]) names() []string { return slices.Sorted(maps.Keys(set)) }

// apply sets every option on target, from what was written or its fallback.
func (set optionSet[T]) apply(target T, written map[string]string) error {
	for _, name := range set.names() {
		value, given := written[name]
		if !given {
			value = set[name].fallback
		}
		if !given && value == "" {
			continue
		}
		if err := set[name].set(target, value); err != nil {
			return invalidValue(name, value, err)
		}
	}
	return nil
}

func invalidValue(name, value string, cause error) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, `invalid value for option "%s": "%s"`, name, value).WithHint("%s", cause)
}

// checkNames refuses a list with an option that is unknown or repeated.
func checkNames(options []ast.Option, valid []string) error {
	for i, o := range options {
		if !slices.Contains(valid, o.Name) {
			return unknownOption(o.Name, valid).At(o.Position())
		}
		if slices.ContainsFunc(options[:i], func(earlier ast.Option) bool { return earlier.Name == o.Name }) {
			return sqlerr.New(sqlerr.InvalidParameterValue, `option "%s" specified more than once`, o.Name).At(o.Position())
		}
	}
	return nil
}

func unknownOption(name string, valid []string) *sqlerr.Error {
	err := sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized option "%s"`, name)
	if len(valid) == 0 {
		return err.WithHint("There are no valid options in this context.")
	}
	return err.WithHint("Valid options are: %s.", strings.Join(slices.Sorted(slices.Values(valid)), ", "))
}

// record returns written with the options added. Only connectors take secrets.
func record(written map[string]string, options ...ast.Option) (map[string]string, error) {
	out := make(map[string]string, len(written)+len(options))
	maps.Copy(out, written)
	for _, o := range options {
		if o.Secret {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, `option "%s" cannot be a secret`, o.Name).At(o.Position())
		}
		out[o.Name] = o.Value
	}
	return out, nil
}

// partition splits options into those with one of the names and the rest.
func partition(options []ast.Option, names ...string) (named, rest []ast.Option) {
	for _, o := range options {
		if slices.Contains(names, o.Name) {
			named = append(named, o)
		} else {
			rest = append(rest, o)
		}
	}
	return named, rest
}

// parseDuration reads an option that is an interval. A bare number would be seconds,
// where whoever wrote retention = 7 is likely to have meant something else.
func parseDuration(text string) (time.Duration, error) {
	if number, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil && number != 0 {
		return 0, advice("Give a unit, as in '30 seconds' or '7 days'.")
	}
	return parseInterval(text)
}

// parseInterval reads an interval that is not negative. A month is 30 days, as
// it is when intervals are compared.
func parseInterval(text string) (time.Duration, error) {
	v, err := types.Parse(types.Interval, []byte(text), nil)
	if err != nil {
		return 0, advice("Give an interval, such as '30 seconds' or '7 days'.")
	}
	days := int64(v.Span.Months)*30 + int64(v.Span.Days)
	nanos := float64(days)*float64(24*time.Hour) + float64(v.Span.Micros)*float64(time.Microsecond)
	if nanos < 0 || nanos >= math.MaxInt64 {
		return 0, advice("The interval must be between zero and 290 years.")
	}
	return time.Duration(days)*24*time.Hour + time.Duration(v.Span.Micros)*time.Microsecond, nil
}

// parseLimit reads an interval above zero, or 'forever' as unlimited.
func parseLimit(text string, unlimited time.Duration) (time.Duration, error) {
	if strings.EqualFold(text, forever) {
		return unlimited, nil
	}
	d, err := parseDuration(text)
	if err == nil && d == 0 {
		err = advice("Give an interval above zero, or 'forever'.")
	}
	return d, err
}

// sizeUnits are powers of 1024, as in PostgreSQL's settings.
var sizeUnits = map[string]float64{
	"b": 1, "byte": 1, "bytes": 1, "kb": 1 << 10, "mb": 1 << 20, "gb": 1 << 30, "tb": 1 << 40,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
}

func parseSize(text string) (int64, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	unit := strings.TrimLeft(text, "0123456789.")
	number, err := strconv.ParseFloat(strings.TrimSuffix(text, unit), 64)
	size := number * sizeUnits[cmp.Or(strings.TrimSpace(unit), "b")]
	if err != nil || size < 1 || size >= math.MaxInt64 {
		return 0, advice("Give a size above zero, such as '512MB' or '10GB'.")
	}
	return int64(size), nil
}

func parseBool(text string) (bool, error) {
	v, err := types.Parse(types.Bool, []byte(text), nil)
	if err != nil {
		return false, advice("Give true or false.")
	}
	return v.Bool, nil
}

// parseChoice returns the one of choices that text spells, in any case.
func parseChoice[S ~string](text string, choices ...S) (S, error) {
	for _, choice := range choices {
		if strings.EqualFold(text, string(choice)) {
			return choice, nil
		}
	}
	return "", advice(fmt.Sprintf("Valid values are: %s.", join(choices)))
}

func join[S ~string](list []S) string {
	words := make([]string, len(list))
	for i, s := range list {
		words[i] = string(s)
	}
	return strings.Join(words, ", ")
}
