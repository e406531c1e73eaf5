package provider

import (
	"context"
	"path"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	volumehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/machine"
	"github.com/espalier-project/espalier/domain/object"
)

// provisioner is what a StorageClass names to get the provider's volumes.
const provisioner = "espalier.dev/local"

func (c *cluster) claims(ctx context.Context) ([]machine.Claim, error) {
	stored, err := kube.List[*corev1.PersistentVolumeClaim](ctx, c.cached, &corev1.PersistentVolumeClaimList{})
	var waiting []machine.Claim
	for _, claim := range stored {
		wanted := claim.Annotations[volumehelpers.AnnStorageProvisioner]
		if claim.Spec.VolumeName == "" && (wanted == provisioner || wanted != "" && c.isSimulated()) {
			waiting = append(waiting, machine.Claim{Meta: convert.Meta(claim), Unsupported: unsupported(claim.Spec)})
		}
	}
	return waiting, err
}

func unsupported(spec corev1.PersistentVolumeClaimSpec) string {
	switch {
	case ptr.Deref(spec.VolumeMode, "") == corev1.PersistentVolumeBlock:
		return "volumeMode Block"
	case spec.DataSource != nil || spec.DataSourceRef != nil:
		return "a dataSource"
	case spec.Selector != nil:
		return "a selector"
	}
	return ""
}

func readVolumes(ctx context.Context, from client.Reader) ([]machine.Volume, error) {
	stored, err := kube.List[*corev1.PersistentVolume](ctx, from, &corev1.PersistentVolumeList{})
	var own []machine.Volume
	for _, v := range stored {
		if v.Annotations[volumehelpers.AnnDynamicallyProvisioned] == provisioner {
			own = append(own, machine.Volume{
				Meta:     convert.Meta(v),
				Released: v.Status.Phase == corev1.VolumeReleased,
				Retained: v.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete,
			})
		}
	}
	return own, err
}

func referenceTo(claim machine.Claim) corev1.ObjectReference {
	return corev1.ObjectReference{
		APIVersion: "v1",
		Kind:       "PersistentVolumeClaim",
		Namespace:  claim.Key.Namespace,
		Name:       claim.Key.Name,
		UID:        types.UID(claim.UID),
	}
}

func (c *cluster) putVolume(ctx context.Context, put machine.PutVolume) error {
	claim, class := &corev1.PersistentVolumeClaim{}, &storagev1.StorageClass{}
	if err := c.cached.Get(ctx, client.ObjectKey(put.Claim.Key), claim); err != nil {
		return err
	}
	className := client.ObjectKey{Name: volumehelpers.GetPersistentVolumeClaimClass(claim)}
	if err := c.live.Get(ctx, className, class); err != nil {
		return client.IgnoreNotFound(err) // Kubernetes tells the claim's owner that its class is missing.
	}
	// A local volume must name its nodes. This one is on all of them.
	everyNode := corev1.NodeSelectorRequirement{Key: corev1.LabelOSStable, Operator: corev1.NodeSelectorOpExists}
	terms := []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{everyNode}}}
	folder := &corev1.LocalVolumeSource{Path: path.Join(machine.VolumesDir, string(put.Name))}
	return client.IgnoreAlreadyExists(c.live.Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{
			Name:        string(put.Name),
			Annotations: map[string]string{volumehelpers.AnnDynamicallyProvisioned: provisioner},
		},
		Spec: corev1.PersistentVolumeSpec{
			PersistentVolumeSource:        corev1.PersistentVolumeSource{Local: folder},
			NodeAffinity:                  &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: terms}},
			Capacity:                      corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
			AccessModes:                   claim.Spec.AccessModes,
			VolumeMode:                    claim.Spec.VolumeMode,
			ClaimRef:                      new(referenceTo(put.Claim)),
			StorageClassName:              class.Name,
			PersistentVolumeReclaimPolicy: ptr.Deref(class.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete),
		},
	}))
}

// refuseClaim records one event for a claim, and another once that has expired.
func (c *cluster) refuseClaim(ctx context.Context, claim machine.Claim) error {
	now := metav1.Now()
	return c.createIfMissing(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: claim.Key.Namespace, Name: "unsupported." + string(claim.UID)},
		InvolvedObject: referenceTo(claim),
		Source:         corev1.EventSource{Component: provisioner},
		Type:           corev1.EventTypeWarning,
		Reason:         "ProvisioningFailed",
		Message:        "Provider local makes empty folders, and cannot serve a claim with " + claim.Unsupported + ".",
		FirstTimestamp: now,
		LastTimestamp:  now,
	})
}

func (c *cluster) deleteVolume(ctx context.Context, volume object.Meta) error {
	named := &corev1.PersistentVolume{ObjectMeta: convert.ObjectMeta(volume.Key)}
	return client.IgnoreNotFound(c.live.Delete(ctx, named, kube.Unchanged(volume)))
}
