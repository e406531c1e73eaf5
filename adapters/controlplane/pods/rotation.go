package pods

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/certificates"
	"github.com/espalier-project/espalier/domain/rotation"
	"github.com/espalier-project/espalier/domain/shoot"
)

// RotateKeys implements ports.KeyRotator. It only writes the Secret. The host's controller then restarts the pods.
func (hs *Hosts) RotateKeys(ctx context.Context, id shoot.ControlPlaneID, change rotation.Change) (string, error) {
	h, err := hs.of(id)
	if err != nil {
		return "", err
	}
	s, err := read(ctx, h.cached, string(id.Name))
	if err != nil {
		return "", err
	}
	if !s.belongsTo(id) || s.record.Hibernated {
		return "", errors.New("the control plane does not run")
	}
	if err := h.rotate(ctx, s, change); err != nil {
		return "", asConflict(err)
	}
	return h.pendingRestart(ctx, s)
}

func (h *host) rotate(ctx context.Context, s *state, change rotation.Change) error {
	if err := s.checkData(); err != nil {
		return err
	}
	files, err := certificates.Files(s.secret.Data).Rotated(s.namespace, change, time.Now())
	if err != nil || maps.EqualFunc(files, s.secret.Data, bytes.Equal) {
		return err
	}
	if s.secret.Data, err = s.plane().Complete(files, time.Now()); err != nil {
		return err
	}
	return h.cached.Update(ctx, &s.secret)
}

// pendingRestart names a workload with a pod that does not run with the present files, or returns "". A pod that is
// being deleted counts too, because an API server goes on writing for some seconds.
func (h *host) pendingRestart(ctx context.Context, s *state) (string, error) {
	for _, c := range s.plane().Components() {
		for _, r := range s.replicasOf(c) {
			w, err := h.workload(ctx, s, r)
			if err != nil {
				return "", err
			}
			wanted := s.podTemplate(r, "").Annotations[digestAnnotation]
			current := w.rolledOut && w.template.Annotations[digestAnnotation] == wanted
			for _, pod := range w.pods {
				current = current && pod.Annotations[digestAnnotation] == wanted
			}
			if !current {
				return fmt.Sprintf("%s is restarting", w.object.GetName()), nil
			}
		}
	}
	return "", nil
}
