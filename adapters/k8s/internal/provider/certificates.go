package provider

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"net/netip"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	bootstrapapi "k8s.io/cluster-bootstrap/token/api"
	bootstraputil "k8s.io/cluster-bootstrap/token/util"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/machine"
	"github.com/espalier-project/espalier/domain/object"
)

const bootstrapTokenValidity = 15 * time.Minute

type signingRequest = certificatesv1.CertificateSigningRequest

func (c *cluster) bootstrapToken(ctx context.Context, node machine.Name) (string, error) {
	token, err := bootstraputil.GenerateBootstrapToken()
	if err != nil {
		return "", err
	}
	parts := bootstraputil.BootstrapTokenRegexp.FindStringSubmatch(token)
	id, secret := parts[1], parts[2]
	return token, c.live.Create(ctx, &corev1.Secret{
		ObjectMeta: inKubeSystem(bootstraputil.BootstrapTokenSecretName(id)),
		Type:       bootstrapapi.SecretTypeBootstrapToken,
		StringData: map[string]string{
			bootstrapapi.BootstrapTokenIDKey:               id,
			bootstrapapi.BootstrapTokenSecretKey:           secret,
			bootstrapapi.BootstrapTokenExpirationKey:       time.Now().Add(bootstrapTokenValidity).Format(time.RFC3339),
			bootstrapapi.BootstrapTokenUsageAuthentication: "true",
			bootstrapapi.BootstrapTokenExtraGroupsKey:      machine.BootstrapGroup(node),
		},
	})
}

func (c *cluster) requests(ctx context.Context) ([]machine.CertificateRequest, error) {
	stored, err := kube.List[*signingRequest](ctx, c.cached, &certificatesv1.CertificateSigningRequestList{})
	var open []machine.CertificateRequest
	for _, r := range stored {
		if request, ofKubelet := certificateRequestOf(r); ofKubelet && len(r.Status.Conditions) == 0 {
			open = append(open, request)
		}
	}
	return open, err
}

func certificateRequestOf(r *signingRequest) (request machine.CertificateRequest, ofKubelet bool) {
	serving := r.Spec.SignerName == certificatesv1.KubeletServingSignerName
	block, _ := pem.Decode(r.Spec.Request)
	if block == nil || !serving && r.Spec.SignerName != certificatesv1.KubeAPIServerClientKubeletSignerName {
		return request, false
	}
	parsed, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return request, false
	}
	request = machine.CertificateRequest{
		Meta:       convert.Meta(r),
		Serving:    serving,
		User:       r.Spec.Username,
		Groups:     r.Spec.Groups,
		CommonName: parsed.Subject.CommonName,
		DNSNames:   parsed.DNSNames,
	}
	for _, ip := range parsed.IPAddresses {
		address, _ := netip.AddrFromSlice(ip) // An invalid one is no machine's.
		request.Addresses = append(request.Addresses, address.Unmap())
	}
	return request, true
}

func (c *cluster) approve(ctx context.Context, seen object.Meta) error {
	r := &signingRequest{}
	err := c.cached.Get(ctx, client.ObjectKey(seen.Key), r)
	if err != nil || convert.Meta(r).Revision != seen.Revision { // Its change brings another pass.
		return err
	}
	r.Status.Conditions = append(r.Status.Conditions, certificatesv1.CertificateSigningRequestCondition{
		Type:    certificatesv1.CertificateApproved,
		Status:  corev1.ConditionTrue,
		Reason:  "OwnNameAndAddress",
		Message: "Provider local has approved this request of a node for its own name.",
	})
	return c.live.SubResource("approval").Update(ctx, r)
}
