package screen

import (
	"cmp"
	"fmt"
	"path"
	"time"

	"github.com/espalier-project/espalier/cmd/espalier/internal/insight"
	"github.com/espalier-project/espalier/domain/backup"
)

// Backups prints one line for each time that can be restored.
func (s *Screen) Backups(report insight.Backups) error {
	table := [][]string{{"NAME", "UID", "FROM", "TO", "NOTE"}}
	for _, b := range report.Items {
		name, uid := cmp.Or(path.Join(b.Namespace, b.Name), "(the garden)"), fmt.Sprintf("%.8s", b.UID)
		if len(b.Spans) == 0 {
			table = append(table, []string{name, uid, "-", "-", cmp.Or(b.Trouble, "it has nothing that can be restored")})
		}
		for i, span := range b.Spans {
			to, note := backup.FormatTime(span.To), ""
			if i == len(b.Spans)-1 {
				note = noteOn(b)
				if b.Recording {
					to = "now"
				}
			}
			table = append(table, []string{name, uid, backup.FormatTime(span.From), to, note})
		}
	}
	if len(table) == 1 {
		s.line(plain, "There are no backups.")
		return s.flush()
	}
	return s.Table(table)
}

func noteOn(b insight.Backup) string {
	switch {
	case !b.Expires.IsZero():
		return "deleted; kept until " + b.Expires.Format(time.RFC3339)
	case !b.Deleted.IsZero():
		return "deleted at " + b.Deleted.Format(time.RFC3339)
	case b.Absent:
		return "not in the garden"
	}
	return b.Trouble
}
