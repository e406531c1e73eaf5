package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/apiserver/pkg/audit/policy"
	"sigs.k8s.io/yaml"

	"github.com/espalier-project/espalier/adapters/controlplane/process"
	"github.com/espalier-project/espalier/adapters/k8s/apiserver"
	"github.com/espalier-project/espalier/adapters/sharedport"
	"github.com/espalier-project/espalier/cmd/espalier/internal/sandbox"
	"github.com/espalier-project/espalier/domain/tenant"
)

const (
	defaultProjectStorage       = 16 << 20
	defaultProjectControlPlanes = 5
)

// sharingFlags are those of `up` about a garden that a team uses. None is remembered between starts.
type sharingFlags struct {
	listen, externalHost            string
	authenticationFile, auditPolicy string
	limits                          tenant.Limits
	// withListen are the flags that mean nothing without --listen.
	withListen pflag.FlagSet
}

func (f *sharingFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", "",
		"`HOST:PORT` on which to share the garden and all its Shoots, such as :6443; it also puts limits on each Project")
	flags.StringVar(&f.authenticationFile, "authentication-config", "",
		"`FILE` with Kubernetes' AuthenticationConfiguration, for logins to the garden through OIDC")
	flags.StringVar(&f.auditPolicy, "audit-policy", "",
		"`FILE` with Kubernetes' audit Policy for the garden (default: who read or changed what, without Secrets' values)")

	f.limits.Storage.Default, f.limits.ControlPlanes.Default = defaultProjectStorage, defaultProjectControlPlanes
	shared := &f.withListen
	shared.StringVar(&f.externalHost, "external-host", "",
		"`NAME[:PORT]` at which users reach --listen: a DNS name or an IP address (default: those of --listen)")
	shared.Func("project-storage",
		"`[PROJECT=]SIZE` that a Project may store in a shared garden; may be repeated (default: 16Mi)",
		func(text string) error { return setLimit(&f.limits.Storage, text, parseSize) })
	shared.Func("project-control-planes",
		"`[PROJECT=]N` Shoots that a Project may have awake in a shared garden; may be repeated (default: 5)",
		func(text string) error { return setLimit(&f.limits.ControlPlanes, text, parseCount) })
	shared.StringSliceVar(&f.limits.NodeProjects, "node-projects", nil,
		"`PROJECTS` whose Shoots get real nodes in a shared garden, separated by commas (default: none)")
	shared.Func("allow-network",
		"private `NETWORKS` that Shoots' API servers and pods may call in a shared garden, "+
			"such as 10.1.0.0/16,10.2.0.7:443; may be repeated", f.allowNetworks)
	flags.AddFlagSet(shared)
}

func setLimit(limit *tenant.PerProject, text string, parse func(string) (int64, error)) (err error) {
	project, amount, forOne := strings.Cut(text, "=")
	if !forOne {
		limit.Default, err = parse(text)
		return err
	}
	if err := checkProjectName(project); err != nil {
		return err
	}
	if limit.Exceptions == nil {
		limit.Exceptions = map[string]int64{}
	}
	limit.Exceptions[project], err = parse(amount)
	return err
}

func checkProjectName(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("%q cannot be the name of a Project", name)
	}
	return nil
}

func parseSize(text string) (int64, error) {
	const least, most = 1 << 10, 1 << 50
	size, err := resource.ParseQuantity(text)
	if err != nil || size.CmpInt64(least) < 0 || size.CmpInt64(most) > 0 {
		return 0, errors.New("give a size from 1Ki to 1Pi, such as 64Mi")
	}
	return size.Value(), nil
}

func parseCount(text string) (int64, error) {
	count, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return 0, errors.New("give a number from 0 to 65535")
	}
	return int64(count), nil
}

func (f *sharingFlags) allowNetworks(list string) error {
	for text := range strings.SplitSeq(list, ",") {
		network, err := tenant.ParseNetwork(strings.TrimSpace(text))
		if err != nil {
			return err
		}
		f.limits.Reachable = append(f.limits.Reachable, network)
	}
	return nil
}

// sharing is the part of one run of `up` that these flags decide.
type sharing struct {
	options process.Options
	// listener is nil unless the garden is shared.
	listener net.Listener
}

// open checks the flags and the files, and takes the shared port.
func (f *sharingFlags) open() (s sharing, err error) {
	s.options.LoginsPath = sandbox.LoginsPath
	if err := cmp.Or(f.readAuthentication(&s.options), f.readAuditPolicy(&s.options), f.check()); err != nil {
		return s, err
	}
	if f.listen == "" {
		return s, nil
	}
	address, err := f.address()
	if err != nil {
		return s, err
	}
	if s.listener, err = net.Listen("tcp", f.listen); err != nil {
		return s, fmt.Errorf("cannot listen (%w); choose another --listen", err)
	}
	address.Port = cmp.Or(address.Port, s.listener.Addr().(*net.TCPAddr).AddrPort().Port())
	s.options.Address, s.options.Limits = address, f.limits
	s.options.Limits.Shared = true
	return s, nil
}

func (f *sharingFlags) check() (err error) {
	f.withListen.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && f.listen == "" {
			err = fmt.Errorf("--%s is for a shared garden; give --listen too, or leave it out", flag.Name)
		}
	})
	for _, name := range f.limits.NodeProjects {
		if cause := checkProjectName(name); cause != nil {
			return fmt.Errorf("--node-projects: %w", cause)
		}
	}
	return err
}

// address has port 0 unless --external-host names one.
func (f *sharingFlags) address() (tenant.Address, error) {
	host, _, err := net.SplitHostPort(f.listen)
	if err != nil {
		return tenant.Address{}, fmt.Errorf("--listen %q is not HOST:PORT; give one such as :6443", f.listen)
	}
	var port uint64
	if f.externalHost != "" {
		host = strings.Trim(f.externalHost, "[]")
	}
	if name, portText, err := net.SplitHostPort(f.externalHost); err == nil {
		if port, err = strconv.ParseUint(portText, 10, 16); err == nil && port != 0 {
			host = name
		}
	}
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	ip, notIP := netip.ParseAddr(host)
	switch {
	case host == "" || ip.IsUnspecified():
		return tenant.Address{}, errors.New("kubeconfigs need the name or address at which users reach this machine; " +
			"give it with --external-host")
	case ip.Zone() != "", notIP != nil && len(validation.IsDNS1123Subdomain(host)) > 0:
		return tenant.Address{}, fmt.Errorf("%q is neither a DNS name nor an IP address; "+
			"give --external-host one such as garden.example.com, with or without a port", host)
	}
	return tenant.Address{Host: host, Port: uint16(port)}, nil
}

func (f *sharingFlags) readAuthentication(o *process.Options) error {
	if f.authenticationFile == "" {
		return nil
	}
	text, err := os.ReadFile(f.authenticationFile)
	if err != nil {
		return fmt.Errorf("--authentication-config: %w", err)
	}
	o.FileSetsAnonymous, err = apiserver.ParseAuthentication(text)
	if err != nil {
		const format = "--authentication-config %s is no valid AuthenticationConfiguration: %w"
		return fmt.Errorf(format, f.authenticationFile, err)
	}
	o.AuthenticationFile, err = filepath.Abs(f.authenticationFile) // kube-apiserver follows its changes.
	return err
}

func (f *sharingFlags) readAuditPolicy(o *process.Options) error {
	if f.auditPolicy == "" {
		o.AuditPolicy = sandbox.DefaultAuditPolicy
		return nil
	}
	text, err := os.ReadFile(f.auditPolicy)
	if err != nil {
		return fmt.Errorf("--audit-policy: %w", err)
	}
	// kube-apiserver would only warn of a misspelt field, and apply its rule to more requests than were meant.
	if err = yaml.UnmarshalStrict(text, &auditv1.Policy{}); err == nil {
		_, err = policy.LoadPolicyFromBytes(text)
	}
	if err != nil {
		return fmt.Errorf("--audit-policy %s is no valid Policy of audit.k8s.io/v1: %w", f.auditPolicy, err)
	}
	o.AuditPolicy = string(text)
	return nil
}

// route leads a Shoot's server name to its API server, and any other to the garden's.
func (s sharing) route(garden *process.Garden, host *process.Host) sharedport.Route {
	return func(serverName string) string {
		if id := s.options.Address.ShootOf(serverName); id != "" {
			return host.Route(id)
		}
		return garden.Address()
	}
}
