package node

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type files = map[string][]byte

// mount makes the pod's root directory, once. Later changes of a Secret do not reach it.
func (p *pod) mount(ctx context.Context, image Image) error {
	if _, err := os.Stat(p.root); err == nil {
		return nil
	}
	contents, binds := files{}, maps.Clone(image.Files)
	for _, m := range p.container.VolumeMounts {
		volumes := p.spec.Spec.Volumes
		volume := volumes[slices.IndexFunc(volumes, func(v corev1.Volume) bool { return v.Name == m.Name })]
		var projected files
		var err error
		if claim := volume.PersistentVolumeClaim; claim != nil {
			binds[m.MountPath], err = p.claimed(ctx, claim.ClaimName)
		} else {
			projected, err = p.project(ctx, volume.VolumeSource)
		}
		if err != nil {
			return fmt.Errorf("volume %s: %w", m.Name, err)
		}
		for name, content := range projected {
			contents[filepath.Join(m.MountPath, name)] = content
		}
	}
	return populate(p.root, contents, binds)
}

func populate(root string, contents files, binds map[string]string) (err error) {
	for path, source := range binds {
		if info, statErr := os.Stat(source); statErr == nil && info.IsDir() {
			err = errors.Join(err, os.MkdirAll(root+path, 0o555))
		} else {
			contents[path] = nil
		}
	}
	// The node may write in spite of these modes, and the pod may not.
	for path, content := range contents {
		err = errors.Join(err, os.MkdirAll(filepath.Dir(root+path), 0o555), os.WriteFile(root+path, content, 0o444))
	}
	for path, source := range binds {
		err = errors.Join(err, bind(source, root+path))
	}
	return err
}

// claimed returns the directory of a claim. Another claim of the same name gets an empty one.
func (p *pod) claimed(ctx context.Context, name string) (string, error) {
	claim := &corev1.PersistentVolumeClaim{}
	if err := p.get(ctx, name, claim); err != nil {
		return "", err
	}
	dir := filepath.Join(p.node.Dir, string(claim.UID))
	return dir, os.MkdirAll(dir, 0o700)
}

func (p *pod) get(ctx context.Context, name string, into client.Object) error {
	return p.node.live.Get(ctx, client.ObjectKey{Namespace: p.spec.Namespace, Name: name}, into)
}

func (p *pod) project(ctx context.Context, volume corev1.VolumeSource) (files, error) {
	switch {
	case volume.Secret != nil:
		secret := &corev1.Secret{}
		if err := p.get(ctx, volume.Secret.SecretName, secret); err != nil {
			return nil, err
		}
		return chosen(secret.Data, volume.Secret.Items)
	case volume.ConfigMap != nil:
		return p.configMap(ctx, volume.ConfigMap.Name, volume.ConfigMap.Items)
	case volume.Projected != nil && volume.Projected.Sources[0].ServiceAccountToken != nil:
		return p.serviceAccount(ctx)
	}
	return nil, errors.New("this node has no such volumes")
}

func (p *pod) configMap(ctx context.Context, name string, items []corev1.KeyToPath) (files, error) {
	stored, all := &corev1.ConfigMap{}, files{}
	if err := p.get(ctx, name, stored); err != nil {
		return nil, err
	}
	for key, text := range stored.Data {
		all[key] = []byte(text)
	}
	return chosen(all, items)
}

// serviceAccount is the volume that admission adds.
func (p *pod) serviceAccount(ctx context.Context) (files, error) {
	all, err := p.configMap(ctx, "kube-root-ca.crt", nil)
	if err != nil {
		return nil, err
	}
	account := &corev1.ServiceAccount{
		ObjectMeta: metav1.ObjectMeta{Namespace: p.spec.Namespace, Name: p.spec.Spec.ServiceAccountName},
	}
	request := &authenticationv1.TokenRequest{}
	err = p.node.live.SubResource("token").Create(ctx, account, request)
	all["token"], all["namespace"] = []byte(request.Status.Token), []byte(p.spec.Namespace)
	return all, err
}

func chosen(all files, items []corev1.KeyToPath) (files, error) {
	if len(items) == 0 {
		return all, nil
	}
	some := files{}
	for _, item := range items {
		some[item.Path] = all[item.Key]
		if some[item.Path] == nil {
			return nil, fmt.Errorf("it has no key %s", item.Key)
		}
	}
	return some, nil
}
