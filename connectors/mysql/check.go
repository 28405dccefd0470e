package mysql

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/connectors/mysql/internal/schema"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// check tries all that the feed will do, so that a mistake fails the CREATE.
func check(ctx context.Context, config connectors.Config) (err error) {
	defer explain(&err)
	if len(config.Key) == 0 {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "a mysql_cdc stream needs a primary key").WithHint("Declare the table's PRIMARY KEY in the stream.")
	}
	s, err := openSource(ctx, config)
	if err != nil {
		return err
	}
	defer s.close()
	table, err := s.describe(s.control)
	if err != nil {
		return err
	}
	if err := s.checkTable(table); err != nil {
		return err
	}
	for _, step := range []func() error{s.checkCascades, s.checkFilters, s.checkLock} {
		if err := step(); err != nil {
			return err
		}
	}
	now, err := s.executed(ctx)
	if err != nil {
		return err
	}
	log, err := s.openLog(ctx, now)
	if err == nil {
		log.close()
	}
	return err
}

// checkTable holds the stream's columns and key against the table's.
func (s *source) checkTable(table *description) error {
	if table.engine != "InnoDB" || table.versioned {
		return sqlerr.New(sqlerr.WrongObjectType, "%s at the source is not a plain InnoDB table", table).
			WithHint("Views, other engines and system-versioned tables cannot be followed.")
	}
	var key []string
	for i, column := range s.config.Columns {
		if schema.Index(table.Layout, column.Name) < 0 {
			return sqlerr.New(sqlerr.UndefinedColumn, "source table %s has no column %q", table, column.Name).
				WithHint("Its columns are: %s.", strings.Join(table.Layout, ", "))
		}
		if slices.Contains(s.config.Key, i) {
			key = append(key, table.Read[i].Name)
		}
	}
	if table.key == nil {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "source table %s has no primary key", table).WithHint("Add one there.")
	}
	if !slices.Equal(slices.Sorted(slices.Values(key)), slices.Sorted(slices.Values(table.key))) {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "the stream's primary key is not that of source table %s", table).
			WithHint("Declare PRIMARY KEY (%s).", strings.Join(table.key, ", "))
	}
	_, err := s.converters(table.Table)
	return err
}

var cascade = regexp.MustCompile("(?m)^ *CONSTRAINT (`.*?`) FOREIGN KEY .* ON (?:DELETE|UPDATE) (?:CASCADE|SET NULL)")

// checkCascades refuses a table that InnoDB changes without telling the log. MySQL 9.6 can tell it.
func (s *source) checkCascades() error {
	if s.config.Options[cascadesOption] == "ignore" || s.settings["innodb_native_foreign_keys"] == "OFF" {
		return nil
	}
	row, err := s.control.row("SHOW CREATE TABLE " + s.name.Quoted())
	if err != nil {
		return err
	}
	if match := cascade.FindStringSubmatch(row[1]); match != nil {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "foreign key %s changes source table %s without writing to the binary log", match[1], s.name).
			WithHint("Make it RESTRICT. If it never cascades, or the stream may miss that, set %s = 'ignore'.", cascadesOption)
	}
	return nil
}

// checkFilters refuses a database that the server does not log, if this user may see that.
func (s *source) checkFilters() error {
	const syntaxError = 1064
	row, err := s.control.row("SHOW MASTER STATUS")
	if errorNumber(err) == syntaxError {
		row, err = s.control.row("SHOW BINARY LOG STATUS")
	}
	if denied(err) {
		return nil
	} else if err != nil {
		return err
	}
	lists := func(databases string) bool {
		return slices.ContainsFunc(strings.Split(databases, ","), func(name string) bool { return s.dialect.Same(name, s.name.Database) })
	}
	if only, ignored := row[2], row[3]; only != "" && !lists(only) || only == "" && lists(ignored) {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the source leaves database %q out of its binary log", s.name.Database).
			WithHint("Change its binlog_do_db or binlog_ignore_db, and restart it.")
	}
	return nil
}

func (s *source) checkLock() error {
	if s.dialect.MariaDB {
		return nil
	}
	if err := s.whileLocked(func() error { return nil }); errorNumber(err) != lockTimeout {
		return err
	}
	return nil
}
