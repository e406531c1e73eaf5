package k8s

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
func (g troubles) putEvent(ctx context.Context, t object.Trouble) (err error) {
	for _, key := range eventKeys(t.TroubleKey) {
		err = g.live.Patch(ctx, apiTrouble(key, t), client.Merge)
		if apierrors.IsNotFound(err) {
			err = g.live.Create(ctx, apiTrouble(key, t))
		}
		if !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
			break
		}
	}
	return err
}

// removeEvent takes only the label off. The Event stays in the object's history.
func (g troubles) removeEvent(ctx context.Context, t object.Trouble) error {
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"labels":{%q:null}}}`, troubleLabel))
	for _, key := range eventKeys(t.TroubleKey) {
		err := g.live.Patch(ctx, &corev1.Event{ObjectMeta: named(key)}, patch)
		// Whoever may not write Events has put no report into one.
		if client.IgnoreNotFound(err) != nil && !apierrors.IsForbidden(err) {
			return err
		}
	}
	return nil
}

// InEvents leaves out the Events that the caller may not list: reports in a status work without that right.
func (g troubles) InEvents(ctx context.Context, namespace string) ([]object.Trouble, error) {
	api := g.live
	if g.once != nil { // A Snapshot would fetch every Event, not only the labelled ones.
		api = g.once.Client
	}
	places := []string{namespace}
	if namespace != "" && namespace != metav1.NamespaceDefault {
		places = append(places, metav1.NamespaceDefault)
	}
	var found []object.Trouble
	for _, place := range places {
		labelled := &corev1.EventList{}
		err := api.List(ctx, labelled, client.InNamespace(place), client.HasLabels{troubleLabel})
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
		for _, e := range labelled.Items {
			t := troubleOf(&e)
			// An Event in one Project's namespace does not speak for another's objects.
			inPlace := slices.Contains(eventKeys(t.TroubleKey), keyOf(&e))
			inScope := namespace == "" || t.About.Key.Namespace == "" || t.About.Key.Namespace == namespace
			if inPlace && inScope {
				found = append(found, t)
			}
		}
	}
	return found, nil
}

func apiTrouble(key object.Key, t object.Trouble) *corev1.Event {
	e := &corev1.Event{
		ObjectMeta:          named(key),
		InvolvedObject:      *eventSubject(t.About, t.UID),
		Type:                corev1.EventTypeWarning,
		Reason:              string(object.KeepsFailing),
		Message:             eventNote(t.Message),
		Action:              eventAction,
		ReportingController: fieldOwner,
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
	return object.Trouble{
		TroubleKey: object.TroubleKey{
			About:  object.Ref{Kind: object.Kind(about.Kind), Key: object.Key{Namespace: about.Namespace, Name: about.Name}},
			Source: e.Labels[troubleLabel],
		},
		UID:     object.UID(about.UID),
		Message: e.Message,
		Since:   e.FirstTimestamp.UTC(),
		Updated: e.LastTimestamp.UTC(),
		InEvent: true,
	}
}
