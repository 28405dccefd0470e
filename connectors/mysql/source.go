package mysql

import (
	"cmp"
	"context"
	"strings"

	vitess "github.com/dolthub/vitess/go/mysql"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/connectors/mysql/internal/schema"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// source is the server and table that a stream names.
type source struct {
	config connectors.Config
	params vitess.ConnParams
	// name has only the table's Database and Name.
	name     *schema.Table
	dialect  schema.Dialect
	settings map[string]string
	// account is the user as GRANT names it.
	account string
	// control is for short questions.
	control *conn
}

const settingsQuery = `SHOW GLOBAL VARIABLES WHERE Variable_name IN ('log_bin', 'binlog_format', 'binlog_row_image',
	'gtid_mode', 'log_slave_updates', 'log_replica_updates', 'lower_case_table_names', 'innodb_native_foreign_keys')`

// openSource connects, and refuses a server whose log would be of no use.
func openSource(ctx context.Context, config connectors.Config) (*source, error) {
	params, database, err := parseURL(config.Options[urlOption])
	if err != nil {
		return nil, err
	}
	s := &source{config: config, params: params}
	if s.name, err = schema.ParseName(config.Options[tableOption], database); err != nil {
		return nil, err
	}
	if s.control, err = dial(ctx, params); err != nil {
		return nil, err
	}
	if err := s.readSettings(); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *source) close() { s.control.close() }

func (s *source) readSettings() error {
	user, err := s.control.row("SELECT CURRENT_USER()")
	if err != nil {
		return err
	}
	at := strings.LastIndex(user[0], "@")
	s.account = literal(user[0][:max(at, 0)]) + "@" + literal(user[0][at+1:])
	if s.settings, err = s.control.variables(settingsQuery); err != nil {
		return err
	}
	s.dialect = schema.Dialect{MariaDB: s.control.IsMariaDB(), FoldsNames: s.settings["lower_case_table_names"] != "0"}
	return s.checkSettings()
}

func (s *source) checkSettings() error {
	type setting struct{ name, want, fix string }
	const (
		restart = "Start the server with %s."
		global  = "Run there, and keep in its configuration: SET GLOBAL %s."
		gtids   = "Start the server with enforce_gtid_consistency = ON and %s."
	)
	required := []setting{{"log_bin", "ON", restart}, {"binlog_format", "ROW", global}, {"binlog_row_image", "FULL", global}}
	// Without this one, a replica leaves its primary's changes out of its log.
	relays := setting{"log_slave_updates", "ON", restart}
	if s.settings["log_replica_updates"] != "" {
		relays.name = "log_replica_updates"
	}
	status, err := s.control.variables("SHOW GLOBAL STATUS LIKE 'Slaves_running'")
	if !s.dialect.MariaDB {
		required = append(required, setting{"gtid_mode", "ON", gtids}, relays)
	} else if cmp.Or(status["slaves_running"], "0") != "0" {
		required = append(required, relays)
	}
	for _, r := range required {
		if value := s.settings[r.name]; value != r.want {
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the source has %s = %s, and needs %s", r.name, value, r.want).
				WithHint(r.fix, r.name+" = "+r.want)
		}
	}
	return err
}

// ask runs a question on the control connection, and again on a new one if the server has closed that for being idle.
func (s *source) ask(ctx context.Context, question func(*conn) error) error {
	if err := question(s.control); err == nil || s.control.Ping() == nil {
		return err
	}
	fresh, err := dial(ctx, s.params)
	if err != nil {
		return err
	}
	s.control.close()
	s.control = fresh
	return question(fresh)
}

// executed returns every transaction that the server has committed.
func (s *source) executed(ctx context.Context) (gtids vitess.GTIDSet, err error) {
	sql := "SELECT @@GLOBAL.gtid_executed"
	if s.dialect.MariaDB {
		sql = "SELECT @@GLOBAL.gtid_binlog_pos"
	}
	err = s.ask(ctx, func(c *conn) error {
		row, err := c.row(sql)
		if err == nil {
			gtids, err = s.parseGTIDs(row[0])
		}
		return err
	})
	return gtids, err
}

func (s *source) parseGTIDs(text string) (vitess.GTIDSet, error) {
	var none vitess.GTIDSet = vitess.Mysql56GTIDSet{}
	if s.dialect.MariaDB {
		none = vitess.MariadbGTIDSet{}
	}
	if text == "" {
		return none, nil
	}
	parsed, err := vitess.ParsePosition(none.Flavor(), text)
	if err != nil {
		return nil, sqlerr.Unsupported("the GTID set %q", text).WithDetail("It has tagged GTIDs, or comes from another kind of server.")
	}
	return parsed.GTIDSet, nil
}
