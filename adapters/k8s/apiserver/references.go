package apiserver

import (
	"context"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/domain/object"
)

const kubeconfigKey = "kubeconfig"

// target is an object that a Shoot or a Seed names, in a namespace that the field implies.
type target = autoscalingv1.CrossVersionObjectReference

func secretNamed(name string) target { return target{APIVersion: "v1", Kind: "Secret", Name: name} }
func configMapNamed(name string) target {
	return target{APIVersion: "v1", Kind: "ConfigMap", Name: name}
}

// reference is one field that names a target.
type reference struct {
	path   *field.Path
	target target
	// use says what becomes of the target's content. A caller who gives it a new use must be allowed to read it.
	use string
	// needsKey is a key that the target, a Secret, must have.
	needsKey string
}

func (ref reference) withoutPath() reference {
	ref.path = nil
	return ref
}

func shootReferences(spec core.ShootSpec) []reference {
	return slices.Concat(
		resourceReferences(spec.Resources),
		dnsReferences(value(spec.DNS).Providers),
		apiServerReferences(value(spec.Kubernetes.KubeAPIServer)),
	)
}

func resourceReferences(resources []core.NamedResourceReference) []reference {
	var refs []reference
	for i, named := range resources {
		path := specPath.Child("resources").Index(i)
		refs = append(refs, reference{path: path, target: named.ResourceRef, use: "resource " + named.Name})
	}
	return refs
}

func dnsReferences(providers []core.DNSProvider) []reference {
	var refs []reference
	for i, p := range providers {
		ref := reference{path: dnsProvidersPath.Index(i), use: "DNS provider " + value(p.Type)}
		if value(p.Primary) || len(providers) == 1 && p.Primary == nil {
			ref.use = "primary " + ref.use
		}
		switch {
		case p.CredentialsRef != nil:
			ref.target = *p.CredentialsRef
		case p.SecretName != nil:
			ref.target = secretNamed(*p.SecretName)
		default:
			continue
		}
		refs = append(refs, ref)
	}
	return refs
}

func apiServerReferences(config core.KubeAPIServerConfig) []reference {
	var refs []reference
	at := specPath.Child("kubernetes", "kubeAPIServer")
	add := func(use string, to target, path *field.Path) {
		refs = append(refs, reference{path: path, target: to, use: use})
	}
	if policy := value(value(config.AuditConfig).AuditPolicy).ConfigMapRef; policy != nil {
		add("audit", configMapNamed(policy.Name), at.Child("auditConfig", "auditPolicy", "configMapRef", "name"))
	}
	if c := config.StructuredAuthentication; c != nil {
		add("authentication", configMapNamed(c.ConfigMapName), at.Child("structuredAuthentication", "configMapName"))
	}
	if c := config.StructuredAuthorization; c != nil {
		path := at.Child("structuredAuthorization")
		add("authorization", configMapNamed(c.ConfigMapName), path.Child("configMapName"))
		for i, kubeconfig := range c.Kubeconfigs {
			add("authorizer", secretNamed(kubeconfig.SecretName), path.Child("kubeconfigs").Index(i).Child("secretName"))
		}
	}
	for i, plugin := range config.AdmissionPlugins {
		if name := plugin.KubeconfigSecretName; name != nil {
			path := at.Child("admissionPlugins").Index(i).Child("kubeconfigSecretName")
			refs = append(refs, reference{path: path, target: secretNamed(*name), use: "admission", needsKey: kubeconfigKey})
		}
	}
	return refs
}

// checkReferences checks the references that the stored object does not have.
func (r *review) checkReferences(ctx context.Context, namespace string, refs, stored []reference) {
	checked := sets.New(convert(stored, reference.withoutPath)...)
	held := sets.New(convert(stored, func(ref reference) target { return ref.target })...)
	for _, ref := range refs {
		if checked.Has(ref.withoutPath()) {
			continue
		}
		checked.Insert(ref.withoutPath())
		found := r.requireTarget(ctx, namespace, ref)
		// An object that is being deleted takes no new finalizer, so nothing could protect it.
		if found != nil && found.GetDeletionTimestamp() != nil && !held.Has(ref.target) {
			r.forbid(ref.path, "%s %q is being deleted", ref.target.Kind, ref.target.Name)
		}
		if secret, ok := found.(*corev1.Secret); ok && ref.needsKey != "" && len(secret.Data[ref.needsKey]) == 0 {
			r.forbid(ref.path, "Secret %q needs the key %q", ref.target.Name, ref.needsKey)
		}
	}
}

// requireTarget returns the object that a reference names, or objects and returns nil.
func (r *review) requireTarget(ctx context.Context, namespace string, ref reference) apiObject {
	to := ref.target
	resource, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(to.APIVersion, to.Kind))
	key := object.Key{Namespace: namespace, Name: to.Name}
	// A caller who may not read the object must not learn whether it exists.
	if !r.requireName(ref.path, to.Name) || !r.requireReadable(ctx, resource.GroupResource(), key, ref.path) {
		return nil
	}
	found, err := r.getTarget(ctx, namespace, to)
	if !r.requireFound(ref.path, to.Kind+" "+key.String(), err) {
		return nil
	}
	return found
}

// getTarget takes a target that has passed validation, and so is a ConfigMap or a kind of credentials.
func (a *admitter) getTarget(ctx context.Context, namespace string, to target) (apiObject, error) {
	if to == configMapNamed(to.Name) {
		return a.kube.ConfigMaps(namespace).Get(ctx, to.Name, metav1.GetOptions{})
	}
	ref := corev1.ObjectReference{APIVersion: to.APIVersion, Kind: to.Kind, Namespace: namespace, Name: to.Name}
	return a.getCredentials(ctx, ref)
}
