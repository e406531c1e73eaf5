package main

import (
	"github.com/spf13/cobra"

	"github.com/espalier-project/espalier/adapters/gardenetcd"
	"github.com/espalier-project/espalier/app"
)

// newEtcdJoinCommand is hidden, because only the Helm chart runs it.
func newEtcdJoinCommand() *cobra.Command {
	var j gardenetcd.Joiner
	cmd := &cobra.Command{
		Use:    "etcd-join",
		Short:  "Prepare the start of one member of the garden's etcd",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return j.Join(cmd.Context(), newLogger(cmd.ErrOrStderr(), app.Config{}))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&j.Name, "name", "", "`NAME` of this member")
	flags.StringArrayVar(&j.Peers, "peer", nil, "`NAME=URL` of a member; give all three, in their order")
	flags.StringVar(&j.Config, "config", "", "`FILE` with the configuration that the members share")
	flags.StringVar(&j.Output, "output", "", "`FILE` to which this member's configuration is written")
	addEtcdClientFlags(cmd, &j.Cluster)
	return cmd
}

func addEtcdClientFlags(cmd *cobra.Command, c *gardenetcd.Client) {
	flags := cmd.Flags()
	flags.StringVar(&c.URL, "etcd-server", "", "`URL` that leads to any member that is ready")
	flags.StringVar(&c.CAFile, "etcd-cafile", "", "`FILE` with the CA of etcd")
	flags.StringVar(&c.CertFile, "etcd-certfile", "", "`FILE` with the client certificate for etcd")
	flags.StringVar(&c.KeyFile, "etcd-keyfile", "", "`FILE` with its key")
}
