package apiserver

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/gardener/gardener/pkg/apis/authentication"
	authenticationv1alpha1 "github.com/gardener/gardener/pkg/apis/authentication/v1alpha1"
	"github.com/gardener/gardener/pkg/apis/core"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/espalier-project/espalier/adapters/internal/pki"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kubeconfig"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootca"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

const (
	minKubeconfigSeconds = 10 * 60
	maxKubeconfigSeconds = 24 * 60 * 60
)

// kubeconfigs is a subresource that issues short-lived kubeconfigs for one class of a Shoot's users.
type kubeconfigs struct {
	stores *stores
	auth   authorizer.Authorizer
	class  shoot.UserClass
	// kind and blank are the kind of the subresource's requests, and an empty request.
	kind  schema.GroupVersionKind
	blank runtime.Object
}

func adminKubeconfigs(s *stores, auth authorizer.Authorizer) kubeconfigs {
	return kubeconfigs{
		stores: s,
		auth:   auth,
		class:  shoot.Admins(),
		kind:   authenticationv1alpha1.SchemeGroupVersion.WithKind("AdminKubeconfigRequest"),
		blank:  &authenticationv1alpha1.AdminKubeconfigRequest{},
	}
}

func viewerKubeconfigs(s *stores, auth authorizer.Authorizer) kubeconfigs {
	return kubeconfigs{
		stores: s,
		auth:   auth,
		class:  shoot.Viewers(),
		kind:   authenticationv1alpha1.SchemeGroupVersion.WithKind("ViewerKubeconfigRequest"),
		blank:  &authenticationv1alpha1.ViewerKubeconfigRequest{},
	}
}

func (k kubeconfigs) New() runtime.Object { return k.blank.DeepCopyObject() }

func (kubeconfigs) Destroy() {}

func (k kubeconfigs) GroupVersionKind(schema.GroupVersion) schema.GroupVersionKind { return k.kind }

func (k kubeconfigs) Create(
	ctx context.Context,
	name string,
	o runtime.Object,
	admit rest.ValidateObjectFunc,
	_ *metav1.CreateOptions,
) (runtime.Object, error) {
	if err := admit(ctx, o.DeepCopyObject()); err != nil {
		return nil, err
	}
	var r authentication.KubeconfigRequest
	if err := k.stores.scheme.Convert(o, &r, nil); err != nil {
		return nil, err
	}
	if seconds := r.Spec.ExpirationSeconds; seconds < minKubeconfigSeconds {
		tooShort := field.Invalid(specPath.Child("expirationSeconds"), seconds, "must be at least 600 (10 minutes)")
		return nil, apierrors.NewInvalid(k.kind.GroupKind(), name, field.ErrorList{tooShort})
	}
	r.Spec.ExpirationSeconds = min(r.Spec.ExpirationSeconds, maxKubeconfigSeconds)
	s, err := get[*core.Shoot](ctx, k.stores, request.NamespaceValue(ctx), name)
	if err != nil {
		return nil, err
	}
	r.Status, err = k.issue(ctx, s, time.Duration(r.Spec.ExpirationSeconds)*time.Second)
	if err != nil {
		return nil, err
	}
	return o, k.stores.scheme.Convert(&r, o, nil)
}

func (k kubeconfigs) issue(
	ctx context.Context,
	s *core.Shoot,
	validity time.Duration,
) (status authentication.KubeconfigRequestStatus, err error) {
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
	issuer := pki.Pair{Cert: clientCA[shootca.CertKey], Key: clientCA[shootca.PrivateKeyKey]}
	identity, err := issuer.Issue(subject, now, validity)
	if err != nil {
		return status, err
	}
	name := s.Namespace + "--" + s.Name + "-external"
	server := kubeconfig.Server{URL: string(clusterCA[shootca.EndpointKey]), CA: clusterCA[shootca.CertKey]}
	if k.stores.host != nil {
		url, serverName := k.stores.host.SharedAddress(controlPlaneOf(s))
		server.URL, server.Name = cmp.Or(url, server.URL), serverName
	}
	status.ExpirationTimestamp = metav1.NewTime(now.Add(validity))
	status.Kubeconfig, err = server.Write(name, identity.User())
	return status, err
}

// listRights has the right that makes a caller an operator, for each UserClass.OperatorsMayList.
var listRights = map[object.Kind]right{
	object.Secret:  {Verb: "list", Resource: "secrets"},
	object.Project: {Verb: "list", APIGroup: core.GroupName, Resource: "projects"},
}

// subject returns who the caller is to be inside the Shoot.
func (k kubeconfigs) subject(ctx context.Context) (pki.Subject, error) {
	caller, known := request.UserFrom(ctx)
	if !known {
		return pki.Subject{}, apierrors.NewUnauthorized("the request has no user")
	}
	isOperator, err := allowed(ctx, k.auth, caller, listRights[k.class.OperatorsMayList])
	name, group := k.class.Identity(caller.GetName(), isOperator)
	// gardenlogin, through which gardenctl's users log in, refuses any other kind of key.
	return pki.Subject{Name: name, Groups: []string{group}, RSA: true}, err
}

// publishedCA returns the data of one of the Shoot's CAs. It ignores a CA that an earlier Shoot of that name has left.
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
	const message = "Shoot %s/%s has no API server to give access to; its status.lastOperation says why"
	return apierrors.NewBadRequest(fmt.Sprintf(message, s.Namespace, s.Name))
}
