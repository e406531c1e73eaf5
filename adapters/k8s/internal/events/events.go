// Package events implements ports.Events with Kubernetes Events.
package events

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	eventtools "k8s.io/client-go/tools/events"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// The events API refuses a longer note.
const maxNoteBytes = 1024

// Action is the action in every Event that Espalier records.
const Action = "Reconcile"

// New returns the Events port of a garden.
func New(garden *kube.Cluster) ports.Events {
	return port{garden.Runtime.GetEventRecorder(kube.FieldOwner)}
}

type port struct{ recorder eventtools.EventRecorder }

func (p port) Record(e object.Event) {
	severity := corev1.EventTypeNormal
	if e.Warning {
		severity = corev1.EventTypeWarning
	}
	about := Subject(e.About, e.UID)
	about.ResourceVersion = string(e.Revision)
	p.recorder.Eventf(about, nil, severity, string(e.Reason), Action, "%s", Note(e.Message))
}

// Subject returns the reference from an Event to the object that it is about.
func Subject(ref object.Ref, uid object.UID) *corev1.ObjectReference {
	reference := &corev1.ObjectReference{Namespace: ref.Key.Namespace, Name: ref.Key.Name, UID: types.UID(uid)}
	reference.SetGroupVersionKind(convert.GVK(ref.Kind))
	return reference
}

// Note cuts a message to the length that an Event can hold.
func Note(message string) string {
	return strings.ToValidUTF8(message[:min(len(message), maxNoteBytes)], "")
}
