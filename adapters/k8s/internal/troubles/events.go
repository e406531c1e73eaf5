package troubles

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/internal/digest"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/events"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/object"
)

// troubleLabel is on an Event for as long as the report in it stands. Its value is the source.
const troubleLabel = "espalier.dev/trouble"

// eventKeys are where a report's Event can be. A namespace that is being deleted takes no new
// Event, and what is stuck there is then reported in "default", as objects without a namespace are.
func eventKeys(key object.TroubleKey) []object.Key {
	name := "trouble." + digest.Of(key.About.String(), key.Source)
	return slices.Compact([]object.Key{
		{Namespace: cmp.Or(key.About.Key.Namespace, metav1.NamespaceDefault), Name: name},
		{Namespace: metav1.NamespaceDefault, Name: name},
	})
}

// putEvent uses the core API, because events.k8s.io lets nobody change a message.
func (p port) putEvent(ctx context.Context, t object.Trouble) (err error) {
	for _, key := range eventKeys(t.TroubleKey) {
		err = p.garden.Live.Patch(ctx, apiEvent(key, t), client.Merge)
		if apierrors.IsNotFound(err) {
			err = p.garden.Live.Create(ctx, apiEvent(key, t))
		}
		if !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
			break
		}
	}
	return err
}

// removeEvent takes only the label off. The Event stays in the object's history.
func (p port) removeEvent(ctx context.Context, t object.Trouble) error {
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"labels":{%q:null}}}`, troubleLabel))
	for _, key := range eventKeys(t.TroubleKey) {
		err := p.garden.Live.Patch(ctx, &corev1.Event{ObjectMeta: convert.ObjectMeta(key)}, patch)
		// A process that may not write Events has put no report into one.
		if client.IgnoreNotFound(err) != nil && !apierrors.IsForbidden(err) {
			return err
		}
	}
	return nil
}

// InEvents leaves out the Events that the caller may not list: reports in a status work without that right.
func (p port) InEvents(ctx context.Context, namespace string) ([]object.Trouble, error) {
	places := []string{namespace}
	if namespace != "" && namespace != metav1.NamespaceDefault {
		places = append(places, metav1.NamespaceDefault)
	}
	var found []object.Trouble
	for _, place := range places {
		labelled := &corev1.EventList{}
		// Without Direct, a snapshot would fetch every Event and not only the labelled ones.
		err := p.garden.Direct().List(ctx, labelled, client.InNamespace(place), client.HasLabels{troubleLabel})
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
		for _, e := range labelled.Items {
			t := troubleOf(&e)
			// An Event in one Project's namespace does not speak for another's objects.
			inPlace := slices.Contains(eventKeys(t.TroubleKey), convert.Key(&e))
			inScope := namespace == "" || t.About.Key.Namespace == "" || t.About.Key.Namespace == namespace
			if inPlace && inScope {
				found = append(found, t)
			}
		}
	}
	return found, nil
}

func apiEvent(key object.Key, t object.Trouble) *corev1.Event {
	e := &corev1.Event{
		ObjectMeta:          convert.ObjectMeta(key),
		InvolvedObject:      *events.Subject(t.About, t.UID),
		Type:                corev1.EventTypeWarning,
		Reason:              string(object.KeepsFailing),
		Message:             events.Note(t.Message),
		Action:              events.Action,
		ReportingController: kube.FieldOwner,
		ReportingInstance:   t.Source,
		EventTime:           metav1.NewMicroTime(t.Since),
		FirstTimestamp:      metav1.NewTime(t.Since),
		LastTimestamp:       metav1.NewTime(t.Updated),
	}
	e.Labels = map[string]string{troubleLabel: t.Source}
	return e
}

func troubleOf(e *corev1.Event) object.Trouble {
	about := e.InvolvedObject
	key := object.Key{Namespace: about.Namespace, Name: about.Name}
	return object.Trouble{
		TroubleKey: object.TroubleKey{
			About:  object.Ref{Kind: object.Kind(about.Kind), Key: key},
			Source: e.Labels[troubleLabel],
		},
		UID:     object.UID(about.UID),
		Message: e.Message,
		Since:   e.FirstTimestamp.UTC(),
		Updated: e.LastTimestamp.UTC(),
		InEvent: true,
	}
}
