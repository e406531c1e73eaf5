package shoot

import (
	"fmt"

	"github.com/espalier-project/espalier/domain/object"
)

// CheckHibernation refuses to hibernate a cluster only if a webhook was found that could keep it from waking.
// A constraint that says that nobody has looked, or could look, is no reason: hibernating is one of the
// cures for an API server that does not answer.
func (h Health) CheckHibernation() error {
	c := object.Find(h.Constraints, HibernationPossible)
	// During and after an operation the finding is Progressing, and keeps its reason.
	if c.Reason != problematicWebhooks || c.Status == object.True {
		return nil
	}
	const format = "the constraint %s has found a webhook that could keep the cluster from waking: %s"
	return fmt.Errorf(format, c.Type, c.Message)
}
