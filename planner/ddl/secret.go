package ddl

import (
	"net/url"
	"strings"

	"github.com/freshet-sql/freshet/planner/catalog"
	"github.com/freshet-sql/freshet/sql/ast"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

func (e *edit) createSecret(s *ast.CreateSecret) error {
	if err := e.mustBeSuperuser("create secrets"); err != nil {
		return err
	}
	if s.Name.Schema != "" {
		return sqlerr.Unsupported("a secret in a schema").At(s.Name.Position())
	}
	if err := e.secretNameIsFree(s.Name.Name); err != nil {
		return e.skipIf(s.IfNotExists, err)
	}
	e.put(&catalog.Secret{ID: e.newID(), Name: s.Name.Name, Value: s.Value, Access: e.ownership()})
	return nil
}

func (e *edit) secretNameIsFree(name string) error {
	if e.Catalog.SecretNamed(name) != nil {
		return sqlerr.New(sqlerr.DuplicateObject, `secret "%s" already exists`, name)
	}
	return nil
}

// alterSecret asks no connector, since a credential is often changed here
// before the outside system accepts it.
func (e *edit) alterSecret(s *ast.AlterSecret) error {
	if err := e.mustBeSuperuser("alter secrets"); err != nil {
		return err
	}
	old, err := e.findSecret(s.Name.String())
	if err != nil {
		return err
	}
	secret := *old
	secret.Value = s.Value
	e.put(&secret)
	return nil
}

// redacted stands for a credential in what is shown.
const redacted = "<redacted>"

func isRedacted(value string) bool { return strings.Contains(value, redacted) }

// redact hides what may be a credential in a sensitive option: all of it, unless
// it is a URL. Then the user and host stay, and so does the path, except over
// HTTP, where the path is often the token.
func redact(value string) string {
	u, err := url.Parse(value)
	// An @ after the host is the end of a password that was not escaped.
	if err != nil || u.Host == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return redacted
	}
	web := strings.HasPrefix(u.Scheme, "http")
	shown := u.Scheme + "://"
	if _, hasPassword := u.User.Password(); u.User != nil && web {
		shown += redacted + "@"
	} else if hasPassword {
		shown += url.User(u.User.Username()).String() + ":" + redacted + "@"
	} else if u.User != nil {
		shown += u.User.String() + "@"
	}
	shown += u.Host
	if web && len(u.Path) > 1 {
		shown += "/" + redacted
	} else {
		shown += u.EscapedPath()
	}
	if u.RawQuery != "" {
		shown += "?" + redacted
	}
	return shown
}
