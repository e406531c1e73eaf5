package apiserver

import (
	"context"
	"fmt"
	"time"

	"github.com/gardener/gardener/pkg/apis/authentication"
	authenticationv1alpha1 "github.com/gardener/gardener/pkg/apis/authentication/v1alpha1"
	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/espalier-project/espalier/adapters/internal/pki"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootca"
)

const (
	minKubeconfigSeconds = 10 * 60
	maxKubeconfigSeconds = 24 * 60 * 60
)

// kubeconfigs is a subresource that signs short-lived access to a Shoot.
type kubeconfigs struct {
	stores *stores
	auth   authorizer.Authorizer
	kind   schema.GroupVersionKind
	blank  runtime.Object

	userPrefix string
	// A caller who may do what operator says gets operatorGroup, any other projectGroup.
	operator                    authorizer.AttributesRecord
	operatorGroup, projectGroup string
}

func adminKubeconfigs(s *stores, auth authorizer.Authorizer) kubeconfigs {
	return kubeconfigs{
		stores: s, auth: auth, userPrefix: "gardener.cloud:admin:",
		kind: authenticationv1alpha1.SchemeGroupVersion.WithKind("AdminKubeconfigRequest"), blank: &authenticationv1alpha1.AdminKubeconfigRequest{},
		operator:      authorizer.AttributesRecord{Verb: "list", Resource: "secrets"},
		operatorGroup: constants.ShootSystemAdminsGroupName, projectGroup: constants.ShootProjectAdminsGroupName,
	}
}

func viewerKubeconfigs(s *stores, auth authorizer.Authorizer) kubeconfigs {
	return kubeconfigs{
		stores: s, auth: auth, userPrefix: "gardener.cloud:viewer:",
		kind: authenticationv1alpha1.SchemeGroupVersion.WithKind("ViewerKubeconfigRequest"), blank: &authenticationv1alpha1.ViewerKubeconfigRequest{},
		operator:      authorizer.AttributesRecord{Verb: "list", APIGroup: core.GroupName, Resource: "projects"},
		operatorGroup: constants.ShootSystemViewersGroupName, projectGroup: constants.ShootProjectViewersGroupName,
	}
}

func (k kubeconfigs) New() runtime.Object                                          { return k.blank.DeepCopyObject() }
func (kubeconfigs) Destroy()                                                       {}
func (k kubeconfigs) GroupVersionKind(schema.GroupVersion) schema.GroupVersionKind { return k.kind }

func (k kubeconfigs) Create(ctx context.Context, name string, o runtime.Object, admit rest.ValidateObjectFunc, _ *metav1.CreateOptions) (runtime.Object, error) {
	if err := admit(ctx, o.DeepCopyObject()); err != nil {
		return nil, err
	}
	var r authentication.KubeconfigRequest
	if err := k.stores.scheme.Convert(o, &r, nil); err != nil {
		return nil, err
	}
	if r.Spec.ExpirationSeconds < minKubeconfigSeconds {
		return nil, apierrors.NewInvalid(k.kind.GroupKind(), name, field.ErrorList{
			field.Invalid(field.NewPath("spec", "expirationSeconds"), r.Spec.ExpirationSeconds, "must be at least 600 (10 minutes)"),
		})
	}
	r.Spec.ExpirationSeconds = min(r.Spec.ExpirationSeconds, maxKubeconfigSeconds)
	s, err := get[*core.Shoot](ctx, k.stores, request.NamespaceValue(ctx), name)
	if err != nil {
		return nil, err
	}
	if r.Status, err = k.issue(ctx, s, time.Duration(r.Spec.ExpirationSeconds)*time.Second); err != nil {
		return nil, err
	}
	return o, k.stores.scheme.Convert(&r, o, nil)
}

func (k kubeconfigs) issue(ctx context.Context, s *core.Shoot, validity time.Duration) (status authentication.KubeconfigRequestStatus, err error) {
	if len(s.Status.AdvertisedAddresses) == 0 {
		return status, noAccessYet(s)
	}
	clientCA, err := k.publishedCA(ctx, s, shootca.Client)
	if err != nil {
		return status, err
	}
	clusterCA, err := k.publishedCA(ctx, s, shootca.Cluster)
	if err != nil {
		return status, err
	}
	subject, err := k.subject(ctx)
	if err != nil {
		return status, err
	}
	now := time.Now()
	identity, err := pki.Pair{Cert: clientCA[shootca.CertKey], Key: clientCA[shootca.PrivateKeyKey]}.Issue(subject, now, validity)
	if err != nil {
		return status, err
	}
	status.ExpirationTimestamp = metav1.NewTime(now.Add(validity))
	status.Kubeconfig, err = pki.Kubeconfig(s.Namespace+"--"+s.Name+"-external", string(clusterCA[shootca.EndpointKey]), clusterCA[shootca.CertKey], identity.User())
	return status, err
}

func (k kubeconfigs) subject(ctx context.Context) (pki.Subject, error) {
	caller, known := request.UserFrom(ctx)
	if !known {
		return pki.Subject{}, apierrors.NewUnauthorized("the request has no user")
	}
	group := k.projectGroup
	operator, err := allowed(ctx, k.auth, caller, k.operator)
	if operator {
		group = k.operatorGroup
	}
	return pki.Subject{Name: k.userPrefix + caller.GetName(), Groups: []string{group}}, err
}

// publishedCA ignores what an earlier Shoot of the same name has left.
func (k kubeconfigs) publishedCA(ctx context.Context, s *core.Shoot, role string) (map[string][]byte, error) {
	secret, err := get[*core.InternalSecret](ctx, k.stores, s.Namespace, shootca.Name(s.Name, role))
	if apierrors.IsNotFound(err) || err == nil && !metav1.IsControlledBy(secret, s) {
		return nil, noAccessYet(s)
	} else if err != nil {
		return nil, err
	}
	return secret.Data, nil
}

func noAccessYet(s *core.Shoot) error {
	return apierrors.NewBadRequest(fmt.Sprintf("Shoot %s/%s has no API server to give access to; its status.lastOperation says why", s.Namespace, s.Name))
}
