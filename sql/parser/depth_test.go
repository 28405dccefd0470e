package parser

import (
	"strings"
	"testing"

	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// shape is a statement that grows by repeating an opening and a closing part.
type shape struct{ start, opening, middle, closing string }

func (s shape) repeated(n int) string {
	return s.start + strings.Repeat(s.opening, n) + s.middle + strings.Repeat(s.closing, n)
}

var deepShapes = []shape{
	{start: "SELECT 1", opening: "+1"},
	{start: "SELECT 1", opening: "::int"},
	{start: "SELECT 1, 2", opening: " UNION SELECT 1, 2"},
	{start: "SELECT FROM t", opening: " JOIN t ON a AND b"},
	{start: "SELECT a", opening: " IS NULL"},
	{start: "SELECT a", opening: "[1]"},
	{start: "SELECT a", opening: " + t.and + t.or"},
	{start: "SELECT 1", opening: " + CASE WHEN t.end THEN 1 ELSE 2 END"},
	{start: "SELECT 1", opening: " UNION SELECT 1 case UNION SELECT 1 end"},
	{start: "SELECT ", opening: "NOT ", middle: "a"},
	{start: "SELECT ", opening: "f(1, ", middle: "1", closing: ")"},
	{start: "SELECT ", opening: "(SELECT ", middle: "1", closing: ")"},
	{start: "SELECT ", opening: "(", middle: "1", closing: "+1+1+1, 2)"},
	{start: "SELECT ", opening: "CASE WHEN a THEN ", middle: "1", closing: " END"},
	{start: "CREATE STREAM s (a int DEFAULT 1", opening: "+1", middle: ")"},
}

func TestBoundsDepth(t *testing.T) {
	for _, s := range deepShapes {
		mustParse(t, s.repeated(200))
		for _, n := range []int{maxDepth + 1, 10 * maxDepth} {
			if _, err := Parse(s.repeated(n)); !sqlerr.Is(err, sqlerr.StatementTooComplex) {
				t.Errorf("%v repeated %d times: got %v", s, n, err)
			}
		}
	}
}

func TestSurvivesTheDeepestTreesThatPass(t *testing.T) {
	for _, s := range []shape{
		{start: "SELECT 1", opening: "+1"},
		{start: "SELECT ", opening: "(a OR b AND ", middle: "c", closing: ")"},
	} {
		if _, err := Parse(s.repeated(maxDepth - 5)); err != nil && !sqlerr.Is(err, sqlerr.StatementTooComplex) {
			t.Errorf("%v: %v", s, err)
		}
	}
}

func TestBoundsNestedBetween(t *testing.T) {
	for _, n := range []int{maxDoublings + 1, 30_000} {
		text := shape{start: "SELECT a", opening: " BETWEEN 1 AND 2 IS NULL"}.repeated(n)
		if _, err := Parse(text); !sqlerr.Is(err, sqlerr.StatementTooComplex) {
			t.Errorf("%d deep: got %v", n, err)
		}
	}
}

func TestListsHaveNoDepth(t *testing.T) {
	for _, s := range []shape{
		{start: "INSERT INTO t VALUES (1)", opening: ", (-1 + 1)"},
		{start: "SELECT a IN (1", opening: ", -1", middle: ")"},
		{start: "SELECT a = 1", opening: " OR a = 1"},
		{start: "SELECT CASE a", opening: " WHEN 1 THEN 2", middle: " END"},
	} {
		mustParse(t, s.repeated(2*maxDepth))
	}
}
