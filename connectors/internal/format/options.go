package format

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// The values of the format option that this package handles.
const (
	JSON = "json"
	CSV  = "csv"
)

// Options say how rows are spelled. An Encoder of JSON needs only Format set;
// all else takes them from ParseOptions.
type Options struct {
	// Format is the format option, as given.
	Format string

	header bool
	// delimiter is 0 when the header is to decide it.
	delimiter byte
	null      string
	// allowMissing reads a column that the input lacks as NULL.
	allowMissing  bool
	keepBlankRows bool
	// encoding is nil for UTF-8.
	encoding   encoding.Encoding
	timestamps *timeFormat
	dates      *timeFormat
	numbers    numberFormat
}

// ReadOptions declares the options for input, other than format itself.
func ReadOptions() []connectors.Option {
	return append(WriteOptions(),
		connectors.Option{Name: "encoding"},
		connectors.Option{Name: "timestamp_format"},
		connectors.Option{Name: "date_format"},
		connectors.Option{Name: "decimal_separator", Values: []string{".", ","}},
		connectors.Option{Name: "thousands_separator"},
		connectors.Option{Name: "missing_columns", Values: []string{"error", "null"}},
		connectors.Option{Name: "blank_rows", Values: []string{"skip", "keep"}},
	)
}

// WriteOptions declares the options for output, other than format itself.
func WriteOptions() []connectors.Option {
	return []connectors.Option{{Name: "header"}, {Name: "delimiter"}, {Name: "null"}}
}

// ParseOptions checks a connector's format options, and refuses those that its
// format has no use for.
func ParseOptions(given map[string]string) (*Options, error) {
	o := &Options{Format: given["format"], header: true, numbers: numberFormat{decimal: '.'}}
	for _, option := range ReadOptions() {
		value, ok := given[option.Name]
		if !ok {
			continue
		}
		if !applies(option.Name, o.Format) {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "option %q does not apply to format %q", option.Name, o.Format)
		}
		if hint := o.set(option.Name, value); hint != "" {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for option %q: %q", option.Name, value).WithHint("%s", hint)
		}
	}
	o.dates = cmp.Or(o.dates, o.timestamps)
	if o.numbers.thousands == string(o.numbers.decimal) {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "thousands_separator and decimal_separator must differ")
	}
	if strings.ContainsAny(o.null, "\"\r\n"+string(cmp.Or(o.delimiter, ','))) {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `option "null" cannot hold a quote, a line end or the delimiter`)
	}
	return o, nil
}

// AllowsMissing reports whether a column that a file lacks is read as NULL.
func (o *Options) AllowsMissing() bool { return o.allowMissing }

func applies(option, format string) bool {
	switch option {
	case "header", "delimiter", "null", "blank_rows":
		return format == CSV
	case "missing_columns":
		return format != JSON
	default:
		return format == CSV || format == JSON
	}
}

// set takes one option's value, or says what a valid one looks like.
func (o *Options) set(name, value string) (hint string) {
	switch name {
	case "header":
		var ok bool
		if o.header, ok = booleans[strings.ToLower(value)]; !ok {
			return "Use true or false."
		}
	case "delimiter":
		if value == `\t` || value == "tab" {
			value = "\t"
		}
		if len(value) != 1 || strings.ContainsAny(value, "\"\r\n\x00") {
			return "Use one ASCII character other than a quote or a line end, or 'tab'."
		}
		o.delimiter = value[0]
	case "null":
		o.null = value
	case "encoding":
		return o.setEncoding(value)
	case "timestamp_format":
		o.timestamps, hint = parseTimeFormat(value)
	case "date_format":
		o.dates, hint = parseTimeFormat(value)
	case "decimal_separator":
		if value == "," {
			o.numbers.decimal = ','
		}
	case "thousands_separator":
		if utf8.RuneCountInString(value) != 1 || strings.ContainsAny(value, "0123456789+-") {
			return "Use one character that is neither a digit nor a sign."
		}
		o.numbers.thousands = value
	case "missing_columns":
		o.allowMissing = value == "null"
	case "blank_rows":
		o.keepBlankRows = value == "keep"
	}
	return hint
}

var booleans = map[string]bool{
	"true": true, "t": true, "on": true, "yes": true, "1": true,
	"false": false, "f": false, "off": false, "no": false, "0": false,
}

func (o *Options) setEncoding(name string) (hint string) {
	name = strings.ToLower(name)
	if page, ok := strings.CutPrefix(name, "win1"); ok { // PostgreSQL's spelling
		name = "windows-1" + page
	}
	found, err := htmlindex.Get(strings.Replace(name, "utf16", "utf-16", 1))
	if err != nil || found == encoding.Replacement {
		return "Use a name such as 'utf-8', 'utf-16le', 'windows-1252', 'iso-8859-2' or 'shift_jis'."
	}
	if canonical, _ := htmlindex.Name(found); canonical != "utf-8" {
		o.encoding = found
	}
	return ""
}
