// Package tokensecret reads and writes the token in a Secret's data, where Gardener's token requestor has it: in the
// kubeconfig if the Secret has one, and otherwise under a key of its own.
package tokensecret

import (
	"errors"
	"fmt"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Read returns "" for what the Secret lacks.
func Read(secret *corev1.Secret) (token, ca string, err error) {
	if !hasKubeconfig(secret) {
		data := secret.Data
		return string(data[resourcesv1alpha1.DataKeyToken]), string(data[resourcesv1alpha1.DataKeyCABundle]), nil
	}
	config, err := kubeconfigOf(secret)
	if err != nil {
		return "", "", err
	}
	return config.user.Token, string(config.cluster.CertificateAuthorityData), nil
}

// Write sets the token, and the CA unless that is empty.
func Write(secret *corev1.Secret, token, ca string) error {
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	if !hasKubeconfig(secret) {
		secret.Data[resourcesv1alpha1.DataKeyToken] = []byte(token)
		if ca != "" {
			secret.Data[resourcesv1alpha1.DataKeyCABundle] = []byte(ca)
		}
		return nil
	}
	config, err := kubeconfigOf(secret)
	if err != nil {
		return err
	}
	config.user.Token = token
	if ca != "" {
		config.cluster.CertificateAuthorityData = []byte(ca)
	}
	text, err := clientcmd.Write(config.whole)
	if err == nil {
		secret.Data[resourcesv1alpha1.DataKeyKubeconfig] = text
	}
	return err
}

func hasKubeconfig(secret *corev1.Secret) bool {
	_, has := secret.Data[resourcesv1alpha1.DataKeyKubeconfig]
	return has
}

// kubeconfig is a parsed kubeconfig, with pointers to the user and the cluster of its current context.
type kubeconfig struct {
	whole   clientcmdapi.Config
	user    *clientcmdapi.AuthInfo
	cluster *clientcmdapi.Cluster
}

func kubeconfigOf(secret *corev1.Secret) (kubeconfig, error) {
	unusable := func(why error) (kubeconfig, error) {
		return kubeconfig{}, fmt.Errorf("the kubeconfig in Secret %s/%s %w", secret.Namespace, secret.Name, why)
	}
	config, err := clientcmd.Load(secret.Data[resourcesv1alpha1.DataKeyKubeconfig])
	if err != nil {
		return unusable(errors.New("cannot be parsed")) // The library's error could quote it.
	}
	current := config.Contexts[config.CurrentContext]
	if current == nil || config.AuthInfos[current.AuthInfo] == nil || config.Clusters[current.Cluster] == nil {
		return unusable(errors.New("needs a current context with a user and a cluster"))
	}
	return kubeconfig{*config, config.AuthInfos[current.AuthInfo], config.Clusters[current.Cluster]}, nil
}
