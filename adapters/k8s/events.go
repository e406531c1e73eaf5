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

const eventAction = "Reconcile"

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
	about := eventSubject(e.About, e.UID)
	about.ResourceVersion = string(e.Revision)
	l.recorder.Eventf(about, nil, severity, string(e.Reason), eventAction, "%s", eventNote(e.Message))
}

func eventSubject(ref object.Ref, uid object.UID) *corev1.ObjectReference {
	reference := &corev1.ObjectReference{Namespace: ref.Key.Namespace, Name: ref.Key.Name, UID: types.UID(uid)}
	reference.SetGroupVersionKind(gvkOf(ref.Kind))
	return reference
}

func eventNote(message string) string {
	return strings.ToValidUTF8(message[:min(len(message), maxNoteBytes)], "")
}
