package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/espalier-project/espalier/app"
	"github.com/espalier-project/espalier/domain/object"
)

// electionFlags say which processes are replicas of each other.
type electionFlags struct {
	elect bool
	lease object.Key
}

func (f *electionFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.elect, "leader-elect", true,
		"work only while holding a Lease, unless the configuration says otherwise")
	const leaseUsage = "`NAMESPACE/NAME` of that Lease (default: as configured, or garden/espalier-leader-election)"
	cmd.Flags().Func("lease", leaseUsage, func(text string) error {
		f.lease.Namespace, f.lease.Name, _ = strings.Cut(text, "/")
		if len(validation.IsDNS1123Label(f.lease.Namespace))+len(validation.IsDNS1123Subdomain(f.lease.Name)) > 0 {
			return errors.New("it is not NAMESPACE/NAME")
		}
		return nil
	})
}

// apply writes the flags into the configuration. Unless a Lease is named, a process that does only a share
// of the work gets a Lease for that share, so that it does not shut out the processes that do the rest.
func (f *electionFlags) apply(cmd *cobra.Command, share string, config *app.Config, loaded app.Loaded) {
	if cmd.Flags().Changed("leader-elect") || !loaded.ControllerManager && !loaded.Gardenlet {
		config.LeaderElect = f.elect
	}
	if f.lease.Name != "" {
		config.Election.Lease = f.lease
	} else if share != "" && !loaded.NamesLease {
		config.Election.Lease.Name += fmt.Sprintf("-%.4x", sha256.Sum256([]byte(share)))
	}
}
