package sql

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// block is one step of a script. See the package comment for the format.
type block struct {
	line int
	// source is the block as written, up to its answer.
	source     []string
	directives map[string]string
	body       []string
	answer     []string
}

var directives = strings.Fields(`postgres sorted ordered header tags notices position code retry on send receive freshet
	restart kill disconnect file remove cat stdout`)

func (b *block) has(directive string) bool {
	_, ok := b.directives[directive]
	return ok
}

func parseScript(text string) (blocks []*block, err error) {
	var b *block
	inAnswer := false
	for i, line := range strings.Split(text, "\n") {
		if line == "" {
			b, inAnswer = nil, false
			continue
		}
		if b == nil {
			b = &block{line: i + 1, directives: map[string]string{}}
			blocks = append(blocks, b)
		}
		switch {
		case inAnswer:
			b.answer = append(b.answer, line)
		case line == "----":
			inAnswer = true
		default:
			if err := b.addSource(line); err != nil {
				return nil, fmt.Errorf("line %d: %w", i+1, err)
			}
		}
	}
	return blocks, nil
}

func (b *block) addSource(line string) error {
	b.source = append(b.source, line)
	switch {
	case len(b.body) > 0, line[0] != '#' && line[0] != '\\':
		b.body = append(b.body, line)
	case line[0] == '\\':
		name, argument, _ := strings.Cut(line[1:], " ")
		if !slices.Contains(directives, name) {
			return fmt.Errorf(`unknown directive \%s`, name)
		}
		b.directives[name] = argument
	}
	return nil
}

func formatScript(blocks []*block) string {
	var texts []string
	for _, b := range blocks {
		lines := b.source
		if len(b.answer) > 0 {
			lines = slices.Concat(lines, []string{"----"}, b.answer)
		}
		texts = append(texts, strings.Join(lines, "\n")+"\n")
	}
	return strings.Join(texts, "\n")
}

// statement is one Query message, with the data that a COPY reads.
type statement struct{ sql, data string }

var (
	copyIn     = regexp.MustCompile(`(?is)^\s*COPY\b.*\bFROM\s+STDIN\b`)
	keepsOrder = regexp.MustCompile(`(?i)\b(ORDER\s+BY|EXPLAIN|SHOW|FETCH)\b`)
)

func (b *block) statements() (list []statement) {
	for lines := b.body; len(lines) > 0; {
		end := slices.IndexFunc(lines, func(line string) bool { return strings.HasSuffix(line, ";") }) + 1
		if end == 0 {
			end = len(lines)
		}
		s := statement{sql: strings.Join(lines[:end], "\n")}
		for lines = lines[end:]; copyIn.MatchString(s.sql) && len(lines) > 0; {
			line := lines[0]
			if lines = lines[1:]; line == `\.` {
				break
			}
			s.data += line + "\n"
		}
		list = append(list, s)
	}
	return list
}

func (b *block) sortsRows() bool {
	return b.has("sorted") || !b.has("ordered") && !slices.ContainsFunc(b.body, keepsOrder.MatchString)
}
