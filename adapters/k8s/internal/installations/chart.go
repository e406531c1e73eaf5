package installations

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/bindings"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// gardenerVersion is what charts are told: they compare it with Gardener's releases, not with Espalier's.
const gardenerVersion = "v1.155.2"

// values is a level of a chart's values.
type values = map[string]any

// invalidUnlessUnread keeps a read that has failed from passing for a fault of the chart.
func invalidUnlessUnread(reason object.Reason, err error) error {
	_, isUnanswered := errors.AsType[*url.Error](err)
	_, isStatus := errors.AsType[*apierrors.StatusError](err)
	if isUnanswered || isStatus && !apierrors.IsNotFound(err) {
		return err
	}
	return installation.Invalid(reason, "%w", err)
}

func (p port) Chart(ctx context.Context, i extension.Installation) (installation.Chart, error) {
	s, err := p.read(ctx, i.Key.Name, ports.Cached)
	helm := s.deployment.Helm
	if err != nil {
		return installation.Chart{}, err
	}
	if helm == nil {
		return installation.Chart{}, fmt.Errorf("%w: the deployment has changed", ports.ErrConflict)
	}
	chart := installation.Chart{
		Archive:     helm.RawChart,
		Release:     i.Registration,
		Namespace:   i.Namespace(),
		NeedsGarden: ptr.Deref(s.deployment.InjectGardenKubeconfig, false),
	}
	if helm.Values != nil {
		chart.Values = helm.Values.Raw
	}
	if chart.References, err = p.referencedData(ctx, s.deployment.Resources); err != nil {
		return chart, invalidUnlessUnread(installation.ValuesFailed, err)
	}
	if chart.Registry, err = p.registry(ctx, helm.OCIRepository); err != nil {
		return chart, invalidUnlessUnread(installation.PullFailed, err)
	}
	identity, err := p.garden.Identity(ctx)
	if err != nil {
		return chart, err
	}
	garden := values{"clusterIdentity": identity}
	if chart.NeedsGarden {
		garden["genericKubeconfigSecretName"] = gardenKubeconfigSecret
	}
	chart.Overrides, err = json.Marshal(values{"gardener": values{
		"version":      gardenerVersion,
		"clusterTypes": values{"seedCluster": true, "gardenRuntimeCluster": false, "shootCluster": false},
		"gardenlet":    values{"featureGates": values{}},
		"garden":       garden,
		"seed":         seedValues(&s.seed),
	}})
	return chart, err
}

func seedValues(s *gardenv1beta1.Seed) values {
	spec := s.Spec
	volume := ptr.Deref(spec.Volume, gardenv1beta1.SeedVolume{})
	isProtected := func(t gardenv1beta1.SeedTaint) bool { return t.Key == gardenv1beta1.SeedTaintProtected }
	all := values{
		"name":            s.Name,
		"clusterIdentity": s.Status.ClusterIdentity,
		"annotations":     s.Annotations,
		"labels":          s.Labels,
		"spec":            spec,
		"provider":        spec.Provider.Type,
		"region":          spec.Provider.Region,
		"volumeProvider":  "",
		"volumeProviders": volume.Providers,
		"taints":          spec.Taints,
		"networks":        spec.Networks,
		"blockCIDRs":      spec.Networks.BlockCIDRs,
		"visible":         seeds.IsVisible(s),
		"protected":       slices.ContainsFunc(spec.Taints, isProtected),
	}
	if len(volume.Providers) > 0 {
		all["volumeProvider"] = volume.Providers[0].Name
	}
	if spec.Ingress != nil {
		all["ingressDomain"] = spec.Ingress.Domain
	}
	return all
}

// referencedData reads only objects that are labelled for it: namespace garden has the landscape's own Secrets too.
func (p port) referencedData(
	ctx context.Context, resources []gardenv1.NamedResourceReference,
) (map[string]map[string]string, error) {
	all := map[string]map[string]string{}
	for _, named := range resources {
		ref := resourceOf(named)
		secret, configMap := &corev1.Secret{}, &corev1.ConfigMap{}
		var source client.Object = secret
		if ref.Kind == object.ConfigMap {
			source = configMap
		}
		if err := p.garden.Live.Get(ctx, client.ObjectKey(ref.Key), source); err != nil {
			return nil, fmt.Errorf("resource %q: %w", named.Name, err)
		}
		if source.GetLabels()[constants.GardenRole] != constants.GardenRoleResourceReference {
			return nil, fmt.Errorf("resource %q: %s needs the label %s=%s",
				named.Name, ref, constants.GardenRole, constants.GardenRoleResourceReference)
		}
		data := map[string]string{}
		for key, value := range secret.Data {
			data[key] = string(value)
		}
		maps.Copy(data, configMap.Data)
		all[named.Name] = data
	}
	return all, nil
}

func (p port) registry(ctx context.Context, oci *gardenv1.OCIRepository) (r installation.Registry, err error) {
	if oci == nil {
		return r, nil
	}
	read := func(ref *corev1.LocalObjectReference, key string) ([]byte, error) {
		if ref == nil {
			return nil, nil
		}
		secret := object.Ref{Kind: object.Secret, Key: object.Key{Namespace: constants.GardenNamespace, Name: ref.Name}}
		data, err := bindings.ReadCredentials(ctx, p.garden, secret)
		if err == nil && len(data[key]) == 0 {
			err = fmt.Errorf("%s has no key %s", secret, key)
		}
		return data[key], err
	}
	r.Reference = oci.GetURL()
	if r.CABundle, err = read(oci.CABundleSecretRef, "bundle.crt"); err != nil {
		return r, err
	}
	r.DockerConfig, err = read(oci.PullSecretRef, corev1.DockerConfigJsonKey)
	return r, err
}
