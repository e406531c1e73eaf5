package pods

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/espalier-project/espalier/domain/quorum"
	"github.com/espalier-project/espalier/domain/shoot"
)

// newClaim returns the claim for a member's volume.
func (s *state) newClaim(m member, o Options) *corev1.PersistentVolumeClaim {
	size := corev1.ResourceList{corev1.ResourceStorage: o.volumeSize()}
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: s.meta(m.claimName(), shoot.Etcd),
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: size},
		},
	}
	if o.StorageClass != "" {
		claim.Spec.StorageClassName = &o.StorageClass
	}
	return claim
}

var dataAnnotationKeys = []string{
	ownerAnnotation, initialisedAnnotation, servedAnnotation, restoredAnnotation, copyAnnotation, quorumAnnotation,
}

// dataAnnotation returns one of the annotations that describe the cluster's data. Each claim has them, so that they
// outlive any one volume.
func (s *state) dataAnnotation(annotation string) string {
	for _, claim := range s.claims {
		if value := claim.Annotations[annotation]; value != "" {
			return value
		}
	}
	return ""
}

func (s *state) dataAnnotations() map[string]string {
	all := map[string]string{}
	for _, key := range dataAnnotationKeys {
		if value := s.dataAnnotation(key); value != "" {
			all[key] = value
		}
	}
	return all
}

// servedAs returns the version that has last served the data, here or before a restore.
func (s *state) servedAs() string {
	return cmp.Or(s.dataAnnotation(servedAnnotation), s.dataAnnotation(restoredAnnotation))
}

// readCopyOfVolumes keeps restored data from passing for the Shoot's first copy, which may no longer be backed up.
func (s *state) readCopyOfVolumes() error {
	text := cmp.Or(s.dataAnnotation(copyAnnotation), "{}")
	if err := json.Unmarshal([]byte(text), &s.record.Copy); err != nil {
		return fmt.Errorf("annotation %s of the claims in namespace %s is damaged: %w", copyAnnotation, s.namespace, err)
	}
	return nil
}

// hasData reports whether etcd has ever been ready with the volume. Earlier releases set only servedAnnotation.
func (s *state) hasData() bool {
	return s.dataAnnotation(initialisedAnnotation) != "" || s.dataAnnotation(servedAnnotation) != ""
}

// annotateData sets an annotation on each claim, and gives it those that only other claims have.
func (h *host) annotateData(ctx context.Context, s *state, key, value string) error {
	wanted := s.dataAnnotations()
	wanted[key] = value
	for m := range s.claims {
		claim := &s.claims[m]
		merged := labels.Merge(claim.Annotations, wanted)
		if claim.UID == "" || maps.Equal(merged, claim.Annotations) {
			continue
		}
		claim.Annotations = merged
		if err := h.cached.Update(ctx, claim); err != nil {
			return err
		}
	}
	return nil
}

// checkVolumes fails if too few are left for etcd to serve.
func (s *state) checkVolumes() error {
	if !s.hasQuorumOfThree() {
		return s.checkVolume(0)
	}
	var lost []string
	for m := range member(quorum.Size) {
		if s.checkVolume(m) != nil {
			lost = append(lost, m.claimName())
		}
	}
	if len(lost) > quorum.Size/2 {
		return s.errTooFewVolumes(lost...)
	}
	return nil
}

// errTooFewVolumes asks for no more than a quorum, because two old copies could outvote a member with newer data.
func (s *state) errTooFewVolumes(claims ...string) error {
	return fmt.Errorf("etcd needs two of its three volumes, but in namespace %s these are lost or being deleted: %s; "+
		"restore from a backup only as many as make two, or delete the Shoot", s.namespace, strings.Join(claims, ", "))
}

func (s *state) checkVolume(m member) error {
	switch claim, name := s.claims[m], s.describeClaim(m); {
	case claim.UID == "":
		return fmt.Errorf("the cluster's data, %s, is missing; restore it from a backup, or delete the Shoot", name)
	case claim.DeletionTimestamp != nil:
		return fmt.Errorf("the cluster's data, %s, is being deleted, and goes when etcd stops; back it up now", name)
	case claim.Status.Phase == corev1.ClaimLost:
		return fmt.Errorf("the volume of %s is missing; restore it from a backup, or delete the Shoot", name)
	}
	return nil
}

func (s *state) describeClaim(m member) string {
	return fmt.Sprintf("PersistentVolumeClaim %s/%s", s.namespace, m.claimName())
}
