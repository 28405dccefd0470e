package functions

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-sql/freshet/sql/funcs"
	"github.com/freshet-sql/freshet/test/internal/harness"
)

func TestTheManualNamesEveryFunction(t *testing.T) {
	page := string(harness.Must(os.ReadFile(filepath.Join(harness.Root(t), "docs", "functions.md")))(t))
	page = strings.ReplaceAll(page, "[b]", "") + strings.ReplaceAll(page, "[b]", "b")
	for _, s := range funcs.All() {
		named := strings.Contains(page, "`"+s.Name+"`") || strings.Contains(page, "`"+s.Name+"(")
		if !named && !s.Host && s.Kind != funcs.Operator {
			t.Errorf("docs/functions.md does not name %s", s.Name)
		}
	}
}
