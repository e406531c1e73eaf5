package tenant

import (
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/espalier-project/espalier/domain/shoot"
)

// Address is where users reach a shared garden and all its Shoots. The zero value is an absent one.
type Address struct {
	// Host is a DNS name in lower case, or an IP address.
	Host string
	Port uint16
}

// URL returns the garden's URL. It also leads to each Shoot, for a client that asks for the Shoot's ServerName.
func (a Address) URL() string { return a.urlOf(a.Host) }

// ShootURL returns a URL of the Shoot that needs no separate server name. It needs a wildcard record in DNS.
func (a Address) ShootURL(id shoot.TechnicalID) string { return a.urlOf(a.ServerName(id)) }

func (a Address) urlOf(host string) string {
	return "https://" + net.JoinHostPort(host, strconv.Itoa(int(a.Port)))
}

// ServerName returns the name for which a client asks in its TLS handshake in order to reach a Shoot.
func (a Address) ServerName(id shoot.TechnicalID) string { return string(id) + a.suffix() }

// ShootOf is the inverse of ServerName. Any other name, or none, means the garden, and gives "".
func (a Address) ShootOf(serverName string) shoot.TechnicalID {
	id, isShoots := strings.CutSuffix(strings.ToLower(serverName), a.suffix())
	if !isShoots {
		return ""
	}
	return shoot.TechnicalID(id)
}

func (a Address) suffix() string {
	if _, err := netip.ParseAddr(a.Host); err == nil { // An IP address has no names below it.
		return "." + shoot.InternalDomain
	}
	return "." + a.Host
}
