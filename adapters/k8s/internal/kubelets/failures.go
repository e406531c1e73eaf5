package kubelets

import (
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/espalier-project/espalier/domain/object"
)

const reportFailureAfter = 10 * time.Second

// failures has the Nodes and Pods whose last pass has failed.
type failures struct {
	mu sync.Mutex
	of map[object.Ref]failure
}

type failure struct {
	since time.Time
	// report is set once the failure has lasted. It then stays, because each new wording would be a write.
	report string
}

// note takes the outcome of a pass, and returns whether a report has come or gone.
func (f *failures) note(about object.Ref, err error, now time.Time) (changed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	known, failing := f.of[about]
	switch {
	case err == nil, apierrors.IsConflict(err):
		delete(f.of, about)
		return known.report != ""
	case !failing:
		known.since = now
	case known.report == "" && now.Sub(known.since) >= reportFailureAfter:
		known.report, changed = fmt.Sprintf("The simulated kubelet keeps failing for %s: %v", about, err), true
	}
	if f.of == nil {
		f.of = map[object.Ref]failure{}
	}
	f.of[about] = known
	return changed
}

func (f *failures) oldest() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	var oldest failure
	for _, known := range f.of {
		if known.report != "" && (oldest.report == "" || known.since.Before(oldest.since)) {
			oldest = known
		}
	}
	return oldest.report
}
