package pods

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/certificates"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/desired"
	"github.com/espalier-project/espalier/adapters/internal/planedata"
	"github.com/espalier-project/espalier/domain/quorum"
	"github.com/espalier-project/espalier/domain/shoot"
)

const (
	replaceStepTimeout = 5 * time.Minute
	replaceInterval    = 200 * time.Millisecond
)

// replacement gives a control plane restored data. They go to the first member's volume. A highly available etcd
// gets its other members as it does when it is new.
type replacement struct {
	*host
	planedata.Replacement
	spec   shoot.ControlPlaneSpec
	next   desired.Spec
	roots  certificates.Files
	sendTo sender
}

// replaceStep returns what it waits for, or "" once it is done. It may be repeated.
type replaceStep func(context.Context, *state) (waitingFor string, err error)

func (h *host) replace(
	ctx context.Context, spec shoot.ControlPlaneSpec, data planedata.Replacement, send sender,
) (err error) {
	if h.options.RestoreImage == "" {
		return errNoRestoreImage
	}
	r := replacement{host: h, Replacement: data, spec: spec, sendTo: send}
	if r.next, err = desired.Restored(spec, data.Description); err != nil {
		return err
	}
	if r.roots, err = desired.RestoredRoots(string(spec.ID.Name), data.Description); err != nil {
		return err
	}
	if err := desired.CheckName(spec.ID.Name); err != nil {
		return err
	}
	removeReceiver := h.removePod(receiverName)
	return h.runSteps(ctx, spec.ID,
		r.begin, r.awaitStopped, removeReceiver, r.discardVolumes, r.awaitStopped, r.prepareVolume, r.storeKeys,
		r.startReceiver, r.send, removeReceiver, r.finish)
}

func (h *host) runSteps(ctx context.Context, id shoot.ControlPlaneID, steps ...replaceStep) error {
	for _, step := range steps {
		if err := h.runStep(ctx, id, step); err != nil {
			return err
		}
	}
	return nil
}

// runStep repeats a step on the live state until it is done.
func (h *host) runStep(ctx context.Context, id shoot.ControlPlaneID, step replaceStep) error {
	deadline := time.Now().Add(replaceStepTimeout)
	return wait.PollUntilContextCancel(ctx, replaceInterval, true, func(ctx context.Context) (bool, error) {
		s, err := read(ctx, h.live, string(id.Name))
		if err != nil {
			return false, err
		}
		if s.record.Removing {
			return false, errors.New("the control plane is being removed")
		}
		if err := s.checkOwner(id); err != nil {
			return false, err
		}
		waitingFor, err := step(ctx, s)
		if err != nil && isRoutine(err) {
			waitingFor, err = err.Error(), nil
		}
		if waitingFor != "" && time.Now().After(deadline) {
			err = fmt.Errorf("timed out after %v: %s", replaceStepTimeout, waitingFor)
		}
		return waitingFor == "", err
	})
}

// begin stops the control plane, and keeps it from starting until finish. Its Copy stays the old one till then.
func (r replacement) begin(ctx context.Context, s *state) (string, error) {
	stored, err := r.recordFor(s, r.spec, r.next)
	if err != nil {
		return "", err
	}
	stored.Copy, stored.Replacing = s.record.Copy, true
	return "", s.store(ctx, r.cached, stored)
}

func (r replacement) awaitStopped(ctx context.Context, _ *state) (string, error) {
	observed, err := r.observe(ctx, r.spec.ID)
	if observed.Running {
		return "the control plane is stopping", err
	}
	return "", err
}

// discardVolumes keeps only the first member's, and that only if it can be used.
func (r replacement) discardVolumes(ctx context.Context, s *state) (waitingFor string, err error) {
	for m := range member(quorum.Size) {
		if err := r.deleteIfPresent(ctx, replica{components.DataStore(), m}.blankWorkload(s.namespace)); err != nil {
			return "", err
		}
		claim := &s.claims[m]
		if claim.UID == "" || m == 0 && s.checkVolume(m) == nil {
			continue
		}
		waitingFor = s.describeClaim(m) + " is being deleted"
		if claim.DeletionTimestamp == nil {
			err = cmp.Or(err, r.deleteAsSeen(ctx, claim))
		}
	}
	return waitingFor, err
}

// prepareVolume describes the volume as one on which etcd has never run, so that it starts a new cluster there.
func (r replacement) prepareVolume(ctx context.Context, s *state) (string, error) {
	claim := &s.claims[0]
	if claim.UID == "" {
		claim = s.newClaim(0, r.options)
	}
	for _, key := range append([]string{joiningAnnotation}, dataAnnotationKeys...) {
		delete(claim.Annotations, key)
	}
	return "", r.save(ctx, claim, map[string]string{restoredAnnotation: r.ServedAs})
}

func (r replacement) storeKeys(ctx context.Context, s *state) (string, error) {
	if s.secret.UID == "" {
		s.secret = corev1.Secret{ObjectMeta: s.meta(stateName, shoot.APIServer)}
	}
	s.secret.Data = r.roots
	return "", r.save(ctx, &s.secret, nil)
}

// save creates or updates an object that belongs to the Shoot, with further annotations.
func (r replacement) save(ctx context.Context, o client.Object, annotations map[string]string) error {
	all := labels.Merge(o.GetAnnotations(), annotations)
	all[ownerAnnotation] = string(r.spec.ID.UID)
	o.SetAnnotations(all)
	if o.GetUID() == "" {
		return r.cached.Create(ctx, o)
	}
	return r.cached.Update(ctx, o)
}

func (r replacement) finish(ctx context.Context, s *state) (string, error) {
	text, _ := json.Marshal(r.next.Copy) // It cannot fail.
	if err := r.annotateData(ctx, s, copyAnnotation, string(text)); err != nil {
		return "", err
	}
	stored := s.record
	stored.Copy, stored.Replacing = r.next.Copy, false
	return "", s.store(ctx, r.cached, stored)
}
