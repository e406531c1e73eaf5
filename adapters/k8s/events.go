package k8s

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// The events API refuses a longer note.
const maxNoteBytes = 1024

// NewEvents returns the Events port of a garden.
func NewEvents(garden *Cluster) ports.Events {
	return eventLog{garden.cluster.GetEventRecorder(fieldOwner)}
}

type eventLog struct{ recorder events.EventRecorder }

func (l eventLog) Record(e object.Event) {
	severity := corev1.EventTypeNormal
	if e.Warning {
		severity = corev1.EventTypeWarning
	}
	about := &corev1.ObjectReference{Namespace: e.About.Key.Namespace, Name: e.About.Key.Name, UID: types.UID(e.UID), ResourceVersion: string(e.Revision)}
	about.SetGroupVersionKind(gvkOf(e.About.Kind))
	note := strings.ToValidUTF8(e.Message[:min(len(e.Message), maxNoteBytes)], "")
	l.recorder.Eventf(about, nil, severity, string(e.Reason), "Reconcile", "%s", note)
}
