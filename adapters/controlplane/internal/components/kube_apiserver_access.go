package components

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/certificates"
	"github.com/espalier-project/espalier/domain/shoot"
)

// This file has what kube-apiserver is told about its callers: whom it lets in, and what it records of them.

const (
	authenticationConfigFile = "authentication.yaml"
	auditPolicyFile          = "audit-policy.yaml"
	loginWebhookFile         = "logins.kubeconfig"
)

// Issuers returns those whose tokens are accepted. The first is that of new tokens. All have the cluster's own keys.
func (p Plane) Issuers() (all []string) {
	accounts := p.Settings.ServiceAccounts
	own := cmp.Or(p.Issuer, shoot.FirstIssuer)
	listed := slices.Concat([]string{accounts.Issuer, own}, accounts.AcceptedIssuers, []string{shoot.FirstIssuer})
	for _, issuer := range listed {
		if issuer != "" && !slices.Contains(all, issuer) {
			all = append(all, issuer)
		}
	}
	return all
}

func acceptedIssuerArgs(p Plane) (args []string) {
	for _, issuer := range p.Issuers()[1:] {
		args = append(args, "--service-account-issuer="+issuer)
	}
	return args
}

func apiServerAccessFlags(p Plane) Flags {
	flags := Flags{"service-account-issuer": p.Issuers()[0]}
	if p.Settings.ServiceAccounts.NoExtension {
		flags["service-account-extend-token-expiration"] = "false"
	}
	if limit := p.Settings.ServiceAccounts.MaxExpiration; limit != 0 {
		flags["service-account-max-token-expiration"] = limit.String()
	}
	if p.hasAuthenticationConfig() {
		flags["authentication-config"] = file(authenticationConfigFile)
	} else if !p.Operator.FileSetsAnonymous {
		flags["anonymous-auth"] = "false"
	}
	flags.setUnlessEmpty("authentication-config", p.Operator.AuthenticationFile)
	if p.Operator.LoginsURL != "" {
		flags["authentication-token-webhook-config-file"] = file(loginWebhookFile)
		flags["authentication-token-webhook-version"] = "v1"
		flags["authentication-token-webhook-cache-ttl"] = "0" // Kubernetes keeps each success for 10 seconds anyway.
	}
	if p.Settings.AuditPolicy != "" {
		flags["audit-policy-file"] = file(auditPolicyFile)
		flags["audit-log-path"] = "-" // Its other output goes to standard error, so hosts can tell the two apart.
	}
	return flags
}

// WritesAuditLog is true if the component's standard output is an audit log.
func (c Component) WritesAuditLog(p Plane) bool { return c.ServesAPI && p.Settings.AuditPolicy != "" }

func (p Plane) hasAuthenticationConfig() bool {
	return p.Pods != nil || p.Settings.Authentication != ""
}

func apiServerAccessConfigs(p Plane) (files certificates.Files, err error) {
	files = certificates.Files{}
	if p.Settings.AuditPolicy != "" {
		files[auditPolicyFile] = []byte(p.Settings.AuditPolicy)
	}
	if p.Operator.LoginsURL != "" {
		files[loginWebhookFile] = fmt.Appendf(nil, loginWebhook, p.Operator.LoginsURL, certificates.ClusterCA.Cert())
	}
	if p.hasAuthenticationConfig() {
		files[authenticationConfigFile], err = authenticationConfig(p)
	}
	return files, err
}

const loginWebhook = `apiVersion: v1
kind: Config
current-context: logins
contexts: [{name: logins, context: {cluster: logins}}]
clusters: [{name: logins, cluster: {server: %q, certificate-authority: %s}}]
`

// anonymousProbes lets in a kubelet's probes, which have no credentials.
const anonymousProbes = `apiVersion: apiserver.config.k8s.io/v1
kind: AuthenticationConfiguration
anonymous:
  enabled: true
  conditions: [{path: /livez}, {path: /readyz}]
`

// jsonObject keeps the fields that we do not know.
type jsonObject = map[string]json.RawMessage

// authentication has the top level of an AuthenticationConfiguration.
type authentication struct {
	APIVersion string       `json:"apiVersion"`
	Kind       string       `json:"kind"`
	JWT        []jsonObject `json:"jwt,omitempty"`
	// Anonymous is always written, because Kubernetes would otherwise let anonymous requests in.
	Anonymous struct {
		Enabled    bool            `json:"enabled"`
		Conditions []anonymousPath `json:"conditions,omitempty"`
	} `json:"anonymous"`
}

type anonymousPath struct {
	Path string `json:"path"`
}

// authenticationConfig returns the Shoot's own, with what its host needs.
func authenticationConfig(p Plane) ([]byte, error) {
	if p.Settings.Authentication == "" {
		return []byte(anonymousProbes), nil
	}
	var config authentication
	if err := yaml.UnmarshalStrict([]byte(p.Settings.Authentication), &config); err != nil {
		return nil, shoot.Misconfigured("the ConfigMap of structuredAuthentication cannot be read: %s",
			strings.Join(strings.Fields(err.Error()), " "))
	}
	if anonymous := &config.Anonymous; p.Pods != nil && (!anonymous.Enabled || len(anonymous.Conditions) > 0) {
		if !anonymous.Enabled {
			anonymous.Enabled, anonymous.Conditions = true, nil
		}
		anonymous.Conditions = append(anonymous.Conditions, anonymousPath{"/livez"}, anonymousPath{"/readyz"})
	}
	for _, authenticator := range config.JWT {
		if err := p.limitCallsOf(authenticator); err != nil {
			return nil, shoot.Misconfigured("the ConfigMap of structuredAuthentication cannot be read: %v", err)
		}
	}
	return yaml.Marshal(config)
}

// limitCallsOf sends the calls to an identity provider through the egress selector, which they pass only if they ask.
func (p Plane) limitCallsOf(authenticator jsonObject) error {
	if !p.Operator.Networks.Limited || authenticator["issuer"] == nil {
		return nil
	}
	var issuer jsonObject
	err := json.Unmarshal(authenticator["issuer"], &issuer)
	if err != nil || issuer == nil || string(issuer["egressSelectorType"]) == `"cluster"` {
		return err
	}
	issuer["egressSelectorType"] = json.RawMessage(`"controlplane"`)
	authenticator["issuer"], err = json.Marshal(issuer)
	return err
}
