package pods

import (
	"errors"
	"fmt"
	"sync"

	"github.com/espalier-project/espalier/ports"
)

// errChanged ends a pass whose facts have turned out to be outdated.
var errChanged = fmt.Errorf("%w: the control plane's objects have changed", ports.ErrConflict)

func isRoutine(err error) bool { return errors.Is(asConflict(err), ports.ErrConflict) }

// failures has, for each namespace, why the last pass of one controller has failed.
type failures struct{ byNamespace sync.Map }

// note takes the outcome of a pass, and reports whether a failure has begun or ended.
func (f *failures) note(namespace string, err error) (changed bool) {
	if err == nil || isRoutine(err) {
		_, failed := f.byNamespace.LoadAndDelete(namespace)
		return failed
	}
	_, failed := f.byNamespace.Swap(namespace, err.Error())
	return !failed
}

// of returns "" if the last pass has succeeded.
func (f *failures) of(namespace string) string {
	stored, _ := f.byNamespace.Load(namespace)
	failure, _ := stored.(string)
	return failure
}
