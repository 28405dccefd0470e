package mysql

import (
	"fmt"
	"strconv"

	"github.com/freshet-sql/freshet/connectors/mysql/internal/schema"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// description is the table as the server has it now. Its Read lacks any of the stream's columns that the table does.
type description struct {
	*schema.Table
	// key lists the primary key's columns, in the index's order.
	key    []string
	engine string
	// versioned marks a MariaDB table that keeps its history among its rows.
	versioned bool
}

// touch waits out any DDL on the table, and in a transaction holds off more.
// It also proves that information_schema hides no column from this user.
func (s *source) touch(c *conn) error {
	err := c.exec("SELECT * FROM " + s.name.Quoted() + " LIMIT 0")
	if number := errorNumber(err); number == unknownTable || number == unknownDatabase {
		return s.missing()
	}
	return s.needs(err, "SELECT", s.name.Quoted())
}

func (s *source) missing() error {
	return sqlerr.New(sqlerr.UndefinedTable, "table %s does not exist at the source", s.name)
}

// about returns a query of one of information_schema's views, for the table.
func (s *source) about(view, columns string) string {
	return fmt.Sprintf("SELECT %s FROM information_schema.%s WHERE table_schema = %s AND table_name = %s",
		columns, view, literal(s.name.Database), literal(s.name.Name))
}

func (s *source) describe(c *conn) (*description, error) {
	if err := s.touch(c); err != nil {
		return nil, err
	}
	var tables, columns, key [][]string
	for sql, rows := range map[string]*[][]string{
		s.about("tables", "engine, table_collation, table_type"):                                          &tables,
		s.about("columns", "column_name, column_type, character_set_name") + " ORDER BY ordinal_position": &columns,
		s.about("statistics", "column_name") + " AND index_name = 'PRIMARY' ORDER BY seq_in_index":        &key,
	} {
		var err error
		if *rows, err = c.query(sql); err != nil {
			return nil, err
		}
	}
	if len(tables) == 0 {
		return nil, s.missing()
	}
	d := &description{engine: tables[0][0], versioned: tables[0][2] == "SYSTEM VERSIONED",
		Table: &schema.Table{Database: s.name.Database, Name: s.name.Name, Charset: schema.CharsetOf(tables[0][1])}}
	for _, row := range columns {
		d.Layout = append(d.Layout, row[0])
	}
	for _, row := range key {
		d.key = append(d.key, row[0])
	}
	for _, column := range s.config.Columns {
		if i := schema.Index(d.Layout, column.Name); i >= 0 {
			d.Read = append(d.Read, schema.NewColumn(columns[i][0], columns[i][1], columns[i][2]))
		}
	}
	return d, nil
}

// estimate returns the server's guess at the number of rows, or 0.
func (s *source) estimate(c *conn) (int64, error) {
	row, err := c.row(s.about("tables", "coalesce(table_rows, 0)"))
	if err != nil {
		return 0, err
	}
	rows, _ := strconv.ParseInt(row[0], 10, 64)
	return rows, nil
}
