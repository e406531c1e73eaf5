package main

import (
	"fmt"
	"net"

	"github.com/spf13/cobra"

	"github.com/espalier-project/espalier/adapters/gardenetcd"
	"github.com/espalier-project/espalier/adapters/k8s/apiserver"
	"github.com/espalier-project/espalier/app"
)

func newAPIServerCommand() *cobra.Command {
	config := apiserver.Config{UserAgent: app.UserAgent()}
	var address string
	var maintainEtcd bool
	cmd := &cobra.Command{
		Use:   "apiserver",
		Short: "Serve the garden's API alone, aggregated into a Kubernetes cluster",
		Long: "Serve the garden's API from a given etcd. " +
			"It keeps no state of its own, so replicas may run side by side.\n" +
			"The cluster authenticates and authorizes its callers, and needs APIServices that lead to it.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			log := newLogger(cmd.ErrOrStderr(), app.Config{})
			config.Listener, err = net.Listen("tcp", address)
			if err != nil {
				return fmt.Errorf("cannot listen (%w); choose another --address", err)
			}
			server, err := apiserver.New(config)
			if err != nil {
				return err
			}
			if maintainEtcd {
				for _, url := range config.EtcdURLs {
					etcd := gardenetcd.Client{
						URL: url, CAFile: config.EtcdCAFile, CertFile: config.EtcdCertFile, KeyFile: config.EtcdKeyFile,
					}
					go etcd.Maintain(cmd.Context(), log)
				}
			}
			return server.Run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&address, "address", "127.0.0.1:8443", "`HOST:PORT` to listen on")
	flags.StringVar(&config.CertFile, "tls-cert-file", "", "`FILE` with the serving certificate")
	flags.StringVar(&config.KeyFile, "tls-private-key-file", "", "`FILE` with its key")
	flags.StringSliceVar(&config.EtcdURLs, "etcd-servers", nil, "`URLS` of etcd, separated by commas")
	flags.StringVar(&config.EtcdCAFile, "etcd-cafile", "", "`FILE` with the CA of etcd")
	flags.StringVar(&config.EtcdCertFile, "etcd-certfile", "", "`FILE` with the client certificate for etcd")
	flags.StringVar(&config.EtcdKeyFile, "etcd-keyfile", "", "`FILE` with its key")
	flags.BoolVar(&maintainEtcd, "maintain-etcd", false,
		"defragment etcd, make it writable after it was full, and promote its learners; not for an etcd that others manage")
	flags.StringVar(&config.EncryptionConfig, "encryption-provider-config", "",
		"`FILE` with the EncryptionConfiguration for what is stored")
	flags.StringVar(&config.Kubeconfig, "kubeconfig", "",
		"`FILE` with the cluster's kubeconfig (default: the pod's ServiceAccount)")
	flags.DurationVar(&config.ShutdownDelay, "shutdown-delay-duration", 0,
		"how long to serve on after SIGTERM, while /readyz fails")
	flags.BoolVar(&config.EnforceQuotas, enforceQuotasFlag, false,
		"refuse what would take Shoots over a Quota's limits; give it to run as well")
	for _, name := range []string{"tls-cert-file", "tls-private-key-file", "etcd-servers", "encryption-provider-config"} {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
	cmd.MarkFlagsRequiredTogether("etcd-certfile", "etcd-keyfile")
	return cmd
}
