// Package kubeconfig reads kubeconfigs that were stored in the API, and writes those for pods.
package kubeconfig

import (
	"errors"
	"fmt"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Key is where a Secret's data has a kubeconfig.
const Key = "kubeconfig"

// Stored refuses a kubeconfig that would have this process run a program or read a file for its author.
func Stored(text []byte) (*rest.Config, error) {
	config, err := clientcmd.Load(text)
	if err != nil || len(config.Clusters) == 0 {
		return nil, errors.New("it holds no kubeconfig") // The library's error could quote it.
	}
	for name, cluster := range config.Clusters {
		if cluster.CertificateAuthority != "" {
			return nil, fmt.Errorf("cluster %q names a file; use certificate-authority-data", name)
		}
	}
	for name, user := range config.AuthInfos {
		switch {
		case user.Exec != nil:
			return nil, fmt.Errorf("user %q has an exec plugin; use a token or a client certificate", name)
		case user.AuthProvider != nil:
			return nil, fmt.Errorf("user %q has an auth provider; use a token or a client certificate", name)
		case user.TokenFile+user.ClientCertificate+user.ClientKey != "":
			return nil, fmt.Errorf("user %q names a file; use token, client-certificate-data and client-key-data", name)
		}
	}
	return clientcmd.NewNonInteractiveClientConfig(*config, "", &clientcmd.ConfigOverrides{}, nil).ClientConfig()
}
