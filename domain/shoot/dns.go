package shoot

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
)

// A DNS provider of this type means that somebody else makes the records.
const unmanagedDNS = "unmanaged"

// Role says which of a Shoot's names a DNSRecord is for.
type Role string

// The roles, which are also the names of the advertised addresses.
const (
	External Role = "external"
	Internal Role = "internal"
)

// Record is a DNS name of a Shoot's API server.
type Record struct {
	Role Role
	Host string
	// Zone is optional.
	Zone        string
	Credentials object.Ref
	// Type and Value are known once the control plane has an address.
	Type, Value string
}

// DefaultDomain returns the one name that a Shoot may have under a Seed's default domain.
func DefaultDomain(shoot, project, parent string) string { return shoot + "." + project + "." + parent }

// externalDomain is absent if nobody could make the record. A default domain's
// credentials are the operator's, so they serve only the Shoot's own name.
func (s Shoot) externalDomain(dns seed.DNS) seed.Domain {
	if !dns.Enabled() || s.Domain.Name == "" {
		return seed.Domain{}
	}
	if s.Domain.Provider != "" {
		return s.Domain
	}
	for _, parent := range dns.Defaults {
		parent.Name = DefaultDomain(s.Key.Name, s.Status.TechnicalID.Project(), parent.Name)
		if parent.Name == s.Domain.Name {
			return parent
		}
	}
	return seed.Domain{}
}

func (s Shoot) internalDomain(dns seed.DNS) seed.Domain {
	domain := dns.Internal
	if domain.Name == "" {
		return domain
	}
	if !strings.Contains(domain.Name, "internal") {
		domain.Name = "internal." + domain.Name
	}
	domain.Name = DefaultDomain(s.Key.Name, s.Status.TechnicalID.Project(), domain.Name)
	return domain
}

func (s Shoot) records(dns seed.DNS) []Order {
	var orders []Order
	add := func(role Role, task Task, d seed.Domain) {
		if d.Name != "" && d.Provider != unmanagedDNS {
			orders = append(orders, Order{
				Resource: extension.Resource{Kind: extension.DNSRecord, Type: d.Provider},
				Name:     s.Key.Name + "-" + string(role),
				Task:     task,
				Record:   Record{Role: role, Host: "api." + d.Name, Zone: d.Zone, Credentials: d.Credentials},
			})
		}
	}
	add(External, ExternalDNSTask, s.externalDomain(dns))
	add(Internal, InternalDNSTask, s.internalDomain(dns))
	return orders
}

func (s Shoot) checkDomain(dns seed.DNS) error {
	if dns.Enabled() && s.Domain.Name != "" && s.externalDomain(dns).Name == "" {
		return Misconfigured("spec.dns.domain %q is not this Shoot's name under a default domain of its Seed, "+
			"and spec.dns.providers has no primary one", s.Domain.Name)
	}
	return nil
}

// addresses returns the advertised addresses "external" and "internal". Clients
// look for the first, so without a domain it is the control plane's own.
func (s Shoot) addresses(dns seed.DNS, endpoint string) (external, internal string) {
	external = endpoint
	if d := s.externalDomain(dns); d.Name != "" {
		external = "https://api." + d.Name
	}
	if d := s.internalDomain(dns); d.Name != "" && d.Provider != unmanagedDNS {
		internal = "https://api." + d.Name
	}
	return external, internal
}

// hosts returns the DNS names among the advertised addresses.
func (s Shoot) hosts(dns seed.DNS) (hosts []string) {
	external, internal := s.addresses(dns, "")
	for _, address := range []string{external, internal} {
		if host, named := strings.CutPrefix(address, "https://"); named {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// AimedAt returns the step with its DNSRecords pointing at the control plane's URL.
func (step Step) AimedAt(endpoint string) Step {
	parsed, err := url.Parse(endpoint)
	if err != nil {
		return step
	}
	recordType := "CNAME"
	if ip, err := netip.ParseAddr(parsed.Hostname()); err == nil {
		recordType = "AAAA"
		if ip.Is4() {
			recordType = "A"
		}
	}
	step.Orders = slices.Clone(step.Orders)
	for i, order := range step.Orders {
		if order.Kind == extension.DNSRecord {
			step.Orders[i].Record.Type, step.Orders[i].Record.Value = recordType, parsed.Hostname()
		}
	}
	return step
}
