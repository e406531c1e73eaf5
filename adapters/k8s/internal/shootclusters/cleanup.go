package shootclusters

import (
	"cmp"
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Clean deletes the objects of shoot.CleanupKinds. A Shoot may have switched a kind off, and then has none of it.
func (p port) Clean(ctx context.Context, access shoot.Access) (left string, err error) {
	conn, err := p.connect(access)
	if err != nil {
		return "", err
	}
	defer conn.close()
	api, err := metadata.NewForConfigAndClient(conn.config, conn.http)
	if err != nil {
		return "", err
	}
	policy, err := deletePolicies(ctx, api)
	if err != nil {
		return "", err
	}
	left, err = deleteOthers(ctx, api)
	if policy != "" { // The API server enforces it for another moment, so a refusal is no failure yet.
		return policy, nil
	}
	return left, err
}

func resourceOf(kind shoot.CleanupKind) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: kind.Group, Version: kind.Version, Resource: kind.Resource}
}

// deletePolicies returns the first admission policy that it has found. Bindings have no effect without their policy.
func deletePolicies(ctx context.Context, api metadata.Interface) (first string, err error) {
	for _, kind := range shoot.CleanupKinds() {
		if !kind.AdmissionPolicy {
			continue
		}
		policies := api.Resource(resourceOf(kind))
		list, err := policies.List(ctx, metav1.ListOptions{LabelSelector: shoot.CleanupSelector})
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return "", fmt.Errorf("listing %s: %w", kind.Resource, err)
		}
		for _, policy := range list.Items {
			first = cmp.Or(first, kind.Resource+" "+policy.Name)
			if err := deleteDespiteFinalizers(ctx, policies, &policy); client.IgnoreNotFound(err) != nil {
				return "", fmt.Errorf("deleting %s %s: %w", kind.Resource, policy.Name, err)
			}
		}
	}
	return first, nil
}

func deleteDespiteFinalizers(ctx context.Context, api metadata.ResourceInterface, o client.Object) error {
	if len(o.GetFinalizers()) > 0 {
		patch := []byte(`{"metadata":{"finalizers":null}}`)
		if _, err := api.Patch(ctx, o.GetName(), types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
			return err
		}
	}
	return api.Delete(ctx, o.GetName(), metav1.DeleteOptions{})
}

// deleteOthers returns the first object of an awaited kind that it has found.
func deleteOthers(ctx context.Context, api metadata.Interface) (left string, err error) {
	for _, kind := range shoot.CleanupKinds() {
		if kind.AdmissionPolicy {
			continue
		}
		first, err := deleteUnowned(ctx, api.Resource(resourceOf(kind)))
		if err != nil {
			return "", fmt.Errorf("deleting %s: %w", kind.Resource, err)
		}
		if kind.Awaited && first != "" {
			left = cmp.Or(left, kind.Resource+" "+first)
		}
	}
	return left, nil
}

// deleteUnowned deletes the users' objects that have no controlling owner, and returns the first.
func deleteUnowned(ctx context.Context, api metadata.Getter) (first string, err error) {
	list, err := api.List(ctx, metav1.ListOptions{LabelSelector: shoot.CleanupSelector})
	if err != nil {
		return "", client.IgnoreNotFound(err)
	}
	inBackground := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	for _, o := range list.Items {
		if metav1.GetControllerOf(&o) != nil {
			continue
		}
		first = cmp.Or(first, convert.Key(&o).String())
		if o.DeletionTimestamp != nil {
			continue
		}
		if err := api.Namespace(o.Namespace).Delete(ctx, o.Name, inBackground); client.IgnoreNotFound(err) != nil {
			return first, err
		}
	}
	return first, nil
}
