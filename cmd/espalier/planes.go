package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/espalier-project/espalier/adapters/controlplane/pods"
)

// The values of --control-planes.
const (
	asPods      = "pods"
	asProcesses = "process"
)

// planeFlags say how `run` hosts control planes.
type planeFlags struct {
	kind, dir   string
	imageVector string
	pods        pods.Options
	// forPods are the flags that mean nothing to processes.
	forPods pflag.FlagSet
}

func (f *planeFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.kind, "control-planes", "",
		"`KIND` of Shoots' control planes: pods, which is the default, or process")
	cmd.Flags().StringVar(&f.dir, "dir", "", "`DIR` that holds the control planes, if they are processes")
	flags, service := &f.forPods, &f.pods.Service
	flags.StringVar(&f.imageVector, "image-vector", "", "`FILE` with images for control planes (default: upstream's)")
	flags.StringVar((*string)(&service.Type), "service-type", "",
		"`TYPE` of each API server's Service: ClusterIP, which is the default, NodePort or LoadBalancer")
	const annotationUsage = "`KEY=VALUE` for each API server's Service; may be repeated"
	flags.Func("service-annotation", annotationUsage, func(text string) error {
		key, value, found := strings.Cut(text, "=")
		if !found {
			return errors.New("it has no '='")
		}
		service.Annotations = labels.Merge(service.Annotations, labels.Set{key: value})
		return nil
	})
	flags.IntVar(&service.Port, "service-port", 0, "`PORT` of each API server's Service (default: 443)")
	flags.StringArrayVar(&f.pods.PullSecrets, "image-pull-secret", nil,
		"`NAMESPACE/NAME` of a Secret on the Seed with which control planes' images are pulled; may be repeated")
	flags.StringVar(&f.pods.RestoreImage, "restore-image", "", "`IMAGE` of Espalier itself, which restores need")
	flags.StringVar(&service.NodeAddress, "node-address", "", "`HOST` at which node ports are reached")
	flags.StringVar(&f.pods.StorageClass, "storage-class", "",
		"`NAME` of the storage class for etcd (default: the cluster's)")
	flags.Func("volume-size", "`SIZE` of etcd's volume (default: 10Gi)", func(text string) (err error) {
		f.pods.VolumeSize, err = resource.ParseQuantity(text)
		return err
	})
	cmd.Flags().AddFlagSet(flags)
}

// podFlag returns the name of a flag for pods that is given, if there is any.
func (f *planeFlags) podFlag() (name string) {
	f.forPods.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			name = flag.Name
		}
	})
	return name
}

func (f *planeFlags) options() (pods.Options, error) {
	switch {
	case f.kind != "" && f.kind != asPods && f.kind != asProcesses:
		return f.pods, fmt.Errorf("--control-planes %q is not supported; use pods or process", f.kind)
	case (f.kind == asProcesses) != (f.dir != ""):
		return f.pods, errors.New("--control-planes process and --dir go together; give both or neither")
	case f.kind == asProcesses && f.podFlag() != "":
		return f.pods, fmt.Errorf("--%s is for pods; leave it out with --control-planes process", f.podFlag())
	case f.imageVector == "":
		return f.pods, f.pods.Check()
	}
	file, err := os.Open(f.imageVector)
	if err == nil {
		defer file.Close() //nolint:errcheck // It was only read.
		f.pods.Images, err = pods.ReadImageVector(file)
	}
	if err != nil {
		return f.pods, fmt.Errorf("image vector %s: %w", f.imageVector, err)
	}
	return f.pods, f.pods.Check()
}
