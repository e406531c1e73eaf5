package shootbackups

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/projects"
	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

var kind = schema.GroupVersionKind{Group: "espalier.dev", Version: "v1alpha1", Kind: "ShootBackup"}

// shootBackup is the API's form of backup.Record. install/manifests/backups.yaml has its schema.
type shootBackup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              spec   `json:"spec"`
	Status            status `json:"status"`
}

type spec struct {
	Shoot string     `json:"shoot"`
	UID   object.UID `json:"uid"`
}

type status struct {
	Seed       seed.Name         `json:"seed,omitempty"`
	Epoch      int               `json:"epoch,omitempty"`
	Holder     string            `json:"holder,omitempty"`
	Revision   int64             `json:"revision,omitempty"`
	HandedOver bool              `json:"handedOver,omitempty"`
	Made       backup.Copy       `json:"made,omitzero"`
	Spans      []span            `json:"spans,omitempty"`
	Earlier    []stay            `json:"earlier,omitempty"`
	Manifest   string            `json:"manifest,omitempty"`
	Deleted    *metav1.MicroTime `json:"deleted,omitempty"`
	Expires    *metav1.MicroTime `json:"expires,omitempty"`
	Answer     answer            `json:"answer,omitzero"`
	Arrival    arrival           `json:"arrival,omitzero"`
}

type span struct {
	From metav1.MicroTime `json:"from"`
	To   metav1.MicroTime `json:"to"`
}

type stay struct {
	Seed  seed.Name `json:"seed"`
	Epoch int       `json:"epoch,omitempty"`
	Spans []span    `json:"spans"`
}

func spanToAPI(s backup.Span) span {
	return span{From: metav1.MicroTime{Time: s.From}, To: metav1.MicroTime{Time: s.To}}
}

func spanFromAPI(s span) backup.Span { return backup.Span{From: s.From.UTC(), To: s.To.UTC()} }

type answer struct {
	ID      string `json:"id,omitempty"`
	Message string `json:"message,omitempty"`
	Failed  bool   `json:"failed,omitempty"`
}

type arrival struct {
	Seed       seed.Name `json:"seed,omitempty"`
	Generation int64     `json:"generation,omitempty"`
	Obstacle   string    `json:"obstacle,omitempty"`
}

func optionalTime(t time.Time) *metav1.MicroTime {
	if t.IsZero() {
		return nil
	}
	return &metav1.MicroTime{Time: t}
}

func timeOf(t *metav1.MicroTime) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.UTC()
}

func statusOf(r backup.Record) status {
	return status{
		Seed: r.Seed, Epoch: r.Copy.Epoch, Holder: r.Copy.Holder, Revision: r.LastRevision, HandedOver: r.HandedOver,
		Made: r.Made, Spans: convert.Each(r.Spans, spanToAPI),
		Earlier: convert.Each(r.Earlier, func(s backup.Stay) stay {
			return stay{Seed: s.Seed, Epoch: s.Epoch, Spans: convert.Each(s.Spans, spanToAPI)}
		}),
		Manifest: r.Manifest, Deleted: optionalTime(r.Deleted), Expires: optionalTime(r.Expires),
		Answer: answer(r.Answer), Arrival: arrival(r.Arrival),
	}
}

func recordOf(o *unstructured.Unstructured) (backup.Record, error) {
	var stored shootBackup
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &stored)
	s := stored.Status
	return backup.Record{
		Owner:  backup.Owner{Key: object.Key{Namespace: stored.Namespace, Name: stored.Spec.Shoot}, UID: stored.Spec.UID},
		Stored: object.Revision(stored.ResourceVersion),
		Seed:   s.Seed, Copy: backup.Copy{Epoch: s.Epoch, Holder: s.Holder}, LastRevision: s.Revision,
		HandedOver: s.HandedOver, Made: s.Made,
		Spans: convert.Each(s.Spans, spanFromAPI),
		Earlier: convert.Each(s.Earlier, func(s stay) backup.Stay {
			return backup.Stay{Seed: s.Seed, Epoch: s.Epoch, Spans: convert.Each(s.Spans, spanFromAPI)}
		}),
		Manifest: s.Manifest, Deleted: timeOf(s.Deleted), Expires: timeOf(s.Expires),
		Answer: backup.Answer(s.Answer), Arrival: backup.Arrival(s.Arrival),
	}, err
}

// named returns an object that has nothing but its kind and its key.
func named(owner backup.Owner) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	o.SetGroupVersionKind(kind)
	o.SetNamespace(owner.Key.Namespace)
	o.SetName(fmt.Sprintf("%s-%.8s", owner.Key.Name, owner.UID))
	return o
}

func (p port) Record(ctx context.Context, owner backup.Owner) (backup.Record, error) {
	o := named(owner)
	err := p.garden.Live.Get(ctx, client.ObjectKeyFromObject(o), o)
	if apierrors.IsNotFound(err) || meta.IsNoMatchError(err) { // Gardener's own gardens lack the kind.
		return backup.Record{Owner: owner}, nil
	}
	if err != nil {
		return backup.Record{}, err
	}
	record, err := recordOf(o)
	if record.Owner != owner { // Its name has only the beginning of the UID.
		return backup.Record{Owner: owner, Stored: record.Stored}, err
	}
	return record, err
}

func explainMissingCRD(err error) error {
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("the garden lacks the CRD shootbackups.espalier.dev of Espalier's manifests: %w", err)
	}
	return err
}

// Put lets the Project own the record, so that a later Project in the same namespace does not see it.
func (p port) Put(ctx context.Context, r backup.Record) error {
	before, err := p.Record(ctx, r.Owner)
	switch {
	case err != nil:
		return err
	case before.Stored != r.Stored:
		return fmt.Errorf("%w: the ShootBackup of %s has changed", ports.ErrConflict, r.Owner)
	case equality.Semantic.DeepEqual(statusOf(before), statusOf(r)):
		return nil
	}
	project, err := projects.OfNamespace(ctx, p.garden, r.Key.Namespace)
	if err != nil {
		return err
	}
	stored := shootBackup{Spec: spec{Shoot: r.Key.Name, UID: r.UID}, Status: statusOf(r)}
	stored.SetGroupVersionKind(kind)
	stored.Namespace, stored.Name, stored.ResourceVersion = r.Key.Namespace, named(r.Owner).GetName(), string(r.Stored)
	if project.Exists() {
		stored.OwnerReferences = []metav1.OwnerReference{convert.ControllerRef(object.Project, project.Meta, false)}
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&stored)
	if err != nil {
		return err
	}
	if r.Stored == "" {
		return explainMissingCRD(kube.AsConflict(p.garden.Live.Create(ctx, &unstructured.Unstructured{Object: fields})))
	}
	return kube.AsConflict(p.garden.Live.Update(ctx, &unstructured.Unstructured{Object: fields}))
}

func (p port) Forget(ctx context.Context, owner backup.Owner) error {
	return client.IgnoreNotFound(p.garden.Live.Delete(ctx, named(owner)))
}

// List returns the records of a namespace, or for "" of all, in the order of their names.
func List(ctx context.Context, garden client.Reader, namespace string) ([]backup.Record, error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kube.ListKind(kind))
	if err := garden.List(ctx, list, client.InNamespace(namespace)); err != nil {
		return nil, explainMissingCRD(err)
	}
	var records []backup.Record
	for i := range list.Items {
		record, err := recordOf(&list.Items[i])
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}
