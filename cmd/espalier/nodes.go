package main

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"go.uber.org/fx"

	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/adapters/machines"
	"github.com/espalier-project/espalier/app"
	"github.com/espalier-project/espalier/domain/tenant"
	"github.com/espalier-project/espalier/ports"
)

// nodeFlags say how `up` runs the machines of provider "local".
type nodeFlags struct {
	limit      uint16
	images     string
	registries map[string]string
}

func (f *nodeFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Uint16Var(&f.limit, "max-machines", 20,
		"how many nodes may run at once, for all Shoots together: from 0, which allows none, to 65535")
	flags.Func("node-images",
		"`DIR` with image archives that every node loads, such as those of 'docker save'; it is watched for changes",
		f.setImages)
	flags.Func("node-registry",
		"`[NAME=]HOST:PORT` of a registry without TLS that nodes may pull from, such as localhost:5000; "+
			"HOST is localhost or an IP address; with NAME, such as docker.io, it stands in for that registry; may be repeated",
		f.addRegistry)
}

func (f *nodeFlags) setImages(dir string) error {
	f.images = dir
	if dir == "" {
		return nil
	}
	_, err := os.ReadDir(dir)
	return err
}

// registryName is the form of the first part of an image's name.
var registryName = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?(:[0-9]+)?$`)

func (f *nodeFlags) addRegistry(text string) error {
	name, address, named := strings.Cut(text, "=")
	if !named {
		address = name
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil || strings.Contains(address, "/") {
		return errors.New("give a host and a port without a scheme or a path, such as localhost:5000")
	}
	if host == "localhost" {
		host = "127.0.0.1"
	}
	target, err := netip.ParseAddrPort(net.JoinHostPort(host, port))
	if err != nil || target.Port() == 0 {
		return errors.New("its host must be localhost or an IP address, and its port from 1 to 65535")
	}
	if !registryName.MatchString(name) {
		return fmt.Errorf("%q cannot begin an image's name; give a NAME such as registry.test", name)
	}
	if _, taken := f.registries[name]; taken {
		return fmt.Errorf("%s is given twice", name)
	}
	if f.registries == nil {
		f.registries = map[string]string{}
	}
	f.registries[name] = target.String()
	return nil
}

// host returns the Host that runs the machines of the garden in gardenDir.
func (f *nodeFlags) host(gardenDir string, limits tenant.Limits) *machines.Host {
	return machines.NewHost(machines.Options{
		Dir:        filepath.Join(gardenDir, "machines"),
		Limit:      int(f.limit),
		Images:     f.images,
		Registries: f.registries,
		Limits:     limits,
	})
}

// runsLocalProvider is true if Shoots' control planes are on this machine, where its nodes can reach them.
func runsLocalProvider(config app.Config) bool { return config.Runs(app.ShootController) }

func localProvider(config app.Config, host *machines.Host) fx.Option {
	if !runsLocalProvider(config) {
		return fx.Options()
	}
	return fx.Invoke(func(runtime *app.Runtime, clock ports.Clock) error {
		return k8s.AddLocalProvider(runtime.Manager(), config.Seed, host, clock)
	})
}
