package screen

import (
	"path"
	"time"

	"github.com/espalier-project/espalier/cmd/espalier/internal/insight"
)

// expiries prints nothing unless a Shoot expires, because most gardens give their Shoots no lifetime.
func (s *Screen) expiries(expiries []insight.Expiry) {
	if len(expiries) == 0 {
		return
	}
	table := [][]string{{"SHOOT", "EXPIRES AND IS DELETED ON"}}
	for _, e := range expiries {
		table = append(table, []string{path.Join(e.Namespace, e.Name), e.Deleted.Format(time.RFC3339)})
	}
	s.line(plain, "")
	s.indentedTable(table)
}
