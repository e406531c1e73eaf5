// Package apiserver serves Gardener's API as an aggregated API server: the
// groups core.gardener.cloud and security.gardener.cloud, stored in etcd.
//
// Each kind is a row in the file that is named after it, such as seed.go. A large kind goes on in files with
// that prefix, such as shoot_validation.go. The type row in kind.go lists the hooks that a write passes, and
// kinds.go lists the rows. Tests need no server: cases_test.go shows how to add a case.
package apiserver

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/initializer"
	"k8s.io/apiserver/pkg/admission/plugin/namespace/lifecycle"
	mutatingpolicy "k8s.io/apiserver/pkg/admission/plugin/policy/mutating"
	"k8s.io/apiserver/pkg/admission/plugin/resourcequota"
	"k8s.io/apiserver/pkg/apis/audit"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/apiserver/pkg/audit/policy"
	openapinamer "k8s.io/apiserver/pkg/endpoints/openapi"
	quota "k8s.io/apiserver/pkg/quota/v1/generic"
	genericserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/filters"
	genericoptions "k8s.io/apiserver/pkg/server/options"
	"k8s.io/apiserver/pkg/util/compatibility"
	"k8s.io/apiserver/pkg/util/feature"
	auditlog "k8s.io/apiserver/plugin/pkg/audit/log"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/espalier-project/espalier/domain/shoot"
)

// etcdPrefix is part of the stored format.
const etcdPrefix = "/espalier"

// Config says where the server listens, stores and checks its callers.
// Its strings are paths of files, except for EtcdURLs and UserAgent.
type Config struct {
	Listener          net.Listener
	CertFile, KeyFile string

	EtcdURLs                              []string
	EtcdCAFile, EtcdCertFile, EtcdKeyFile string
	// EncryptionConfig is a kube-apiserver EncryptionConfiguration.
	EncryptionConfig string

	// Kubeconfig is for the cluster that the server is aggregated into. The default is the pod's ServiceAccount.
	Kubeconfig string
	// ClientCAFile and FrontProxyCAFile are the CAs that the cluster's kube-apiserver trusts.
	// The default is to read them from the cluster.
	ClientCAFile, FrontProxyCAFile string
	UserAgent                      string
	// ShutdownDelay is how long the server goes on serving after it has been told to stop, while it reports unready.
	ShutdownDelay time.Duration
	// EnforceQuotas refuses what would take Shoots over a Quota's limits. Run the controller shoot-quota along with it.
	EnforceQuotas bool
	// OnlyReplica promises that no other server writes to this storage. Admission then reads from memory, not from etcd.
	OnlyReplica bool
	// AuditPolicy is the text of an audit Policy, and AuditLog gets a line of JSON for each event. Auditing needs both.
	// kube-apiserver only passes our requests on, so its own audit log lacks their content and the names of new objects.
	AuditPolicy []byte
	AuditLog    io.Writer
	// Host is optional. The logs of a control plane that it does not have are read from pods.
	Host Host
}

// Host runs control planes on the server's own machine. Its methods return "" for one that it does not have.
type Host interface {
	// SharedAddress returns the URL and the TLS server name for kubeconfigs, if those are not the control plane's own.
	SharedAddress(shoot.ControlPlaneID) (url, serverName string)
	// LogDir returns the folder with the control plane's logs.
	LogDir(shoot.ControlPlaneID) string
}

// Server is the garden's API server.
type Server struct {
	generic *genericserver.GenericAPIServer
	stores  *stores
}

// New builds the server. The cluster's kube-apiserver and etcd must be up.
func New(c Config) (*Server, error) {
	config, stores, err := c.complete()
	if err != nil {
		return nil, fmt.Errorf("configuring the garden's API server: %w", err)
	}
	generic, err := config.New("espalier-apiserver", genericserver.NewEmptyDelegate())
	if err != nil {
		return nil, err
	}
	groups, err := stores.build(config.RESTOptionsGetter, config.Authorization.Authorizer)
	if err != nil {
		return nil, err
	}
	return &Server{generic, stores}, generic.InstallAPIGroups(groups...)
}

// Run serves until the context ends.
func (s *Server) Run(ctx context.Context) error {
	s.stores.running = ctx
	return s.generic.PrepareRun().RunWithContext(ctx)
}

func (c Config) complete() (genericserver.CompletedConfig, *stores, error) {
	stores := newStores()
	stores.onlyReplica, stores.host = c.OnlyReplica, c.Host
	config := genericserver.NewRecommendedConfig(stores.codecs)
	config.EffectiveVersion = compatibility.DefaultBuildEffectiveVersion()
	config.ShutdownWatchTerminationGracePeriod = time.Second
	config.ShutdownDelayDuration = c.ShutdownDelay
	config.LongRunningFunc = filters.BasicLongRunningRequestCheck(sets.NewString("watch"), sets.NewString(logSubresource))
	config.BuildHandlerChainFunc = func(api http.Handler, c *genericserver.Config) http.Handler {
		return genericserver.DefaultBuildHandlerChain(withLookups(api), c)
	}
	namer := openapinamer.NewDefinitionNamer(stores.scheme)
	config.OpenAPIConfig = genericserver.DefaultOpenAPIConfig(definitions, namer)
	config.OpenAPIV3Config = genericserver.DefaultOpenAPIV3Config(definitions, namer)
	config.OpenAPIConfig.Info.Title, config.OpenAPIV3Config.Info.Title = "Espalier", "Espalier"

	host, err := c.connect(config)
	if err == nil {
		stores.cluster = host.CoreV1()
		err = c.options().ApplyTo(config)
	}
	if err == nil {
		err = c.configureAudit(config)
	}
	if err == nil {
		config.Authorization.Authorizer, err = newAuthorizer(config.ClientConfig)
	}
	if err == nil {
		err = c.configureAdmission(config, host, stores)
	}
	if err != nil {
		return genericserver.CompletedConfig{}, nil, err
	}
	return config.Complete(), stores, nil
}

func (c Config) configureAudit(config *genericserver.RecommendedConfig) error {
	if len(c.AuditPolicy) == 0 || c.AuditLog == nil {
		return nil
	}
	rules, err := policy.LoadPolicyFromBytes(c.AuditPolicy)
	if err != nil {
		return err
	}
	// kube-apiserver's own entry says all about a read.
	noReads := audit.PolicyRule{Level: audit.LevelNone, Verbs: []string{"get", "list", "watch"}}
	rules.Rules = slices.Insert(rules.Rules, 0, noReads)
	config.AuditPolicyRuleEvaluator = policy.NewPolicyRuleEvaluator(rules)
	config.AuditBackend = auditlog.NewBackend(c.AuditLog, auditlog.FormatJson, auditv1.SchemeGroupVersion)
	return nil
}

func (c Config) options() *genericoptions.RecommendedOptions {
	o := genericoptions.NewRecommendedOptions(etcdPrefix, nil)
	o.SecureServing.Listener = c.Listener
	o.SecureServing.ServerCert.CertKey = genericoptions.CertKey{CertFile: c.CertFile, KeyFile: c.KeyFile}

	etcd := &o.Etcd.StorageConfig.Transport
	etcd.ServerList = c.EtcdURLs
	etcd.TrustedCAFile = c.EtcdCAFile
	etcd.CertFile, etcd.KeyFile = c.EtcdCertFile, c.EtcdKeyFile
	o.Etcd.EncryptionProviderConfigFilepath = c.EncryptionConfig

	o.Authentication.RemoteKubeConfigFile = c.Kubeconfig
	o.Authentication.ClientCert.ClientCA = c.ClientCAFile
	o.Authentication.RequestHeader.ClientCAFile = c.FrontProxyCAFile
	// Config.complete sets these two up itself, because admission must get the authorizer of newAuthorizer.
	o.Authorization, o.Admission = nil, nil

	// Requests arrive through kube-apiserver, which has queued them fairly.
	o.Features.EnablePriorityAndFairness, o.Features.EnableProfiling = false, false
	o.CoreAPI = nil // connect makes the client instead, without a client-side rate limit.
	return o
}

func (c Config) connect(config *genericserver.RecommendedConfig) (kubernetes.Interface, error) {
	client, err := rest.InClusterConfig()
	if c.Kubeconfig != "" {
		client, err = clientcmd.BuildConfigFromFlags("", c.Kubeconfig)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; outside a pod, give a usable --kubeconfig", err)
	}
	client.UserAgent, client.QPS, client.WarningHandlerWithContext = c.UserAgent, -1, rest.NoWarnings{}
	host, err := kubernetes.NewForConfig(client)
	if err != nil {
		return nil, err
	}
	config.ClientConfig, config.SharedInformerFactory = client, informers.NewSharedInformerFactory(host, 0)
	return host, nil
}

func (c Config) configureAdmission(
	config *genericserver.RecommendedConfig,
	host kubernetes.Interface,
	stores *stores,
) error {
	const name = "Espalier"
	o := genericoptions.NewAdmissionOptions()
	// ResourceQuotas count our kinds too. The check comes last, so that a refused object is not counted.
	resourcequota.Register(o.Plugins)
	o.RecommendedPluginOrder = append(o.RecommendedPluginOrder, resourcequota.PluginName)
	o.Plugins.Register(name, func(io.Reader) (admission.Interface, error) {
		return &admitter{stores: stores, kube: host.CoreV1(), enforceQuotas: c.EnforceQuotas}, nil
	})
	afterLifecycle := slices.Index(o.RecommendedPluginOrder, lifecycle.PluginName) + 1
	o.RecommendedPluginOrder = slices.Insert(o.RecommendedPluginOrder, afterLifecycle, name)

	// The plugin for MutatingAdmissionPolicies refuses every write on a cluster that does not serve them.
	served, err := host.Discovery().ServerResourcesForGroupVersion("admissionregistration.k8s.io/v1")
	if err != nil {
		return err
	}
	isPolicy := func(r metav1.APIResource) bool { return r.Kind == "MutatingAdmissionPolicy" }
	if !slices.ContainsFunc(served.APIResources, isPolicy) {
		o.DisablePlugins = append(o.DisablePlugins, mutatingpolicy.PluginName)
	}
	anyKind, err := dynamic.NewForConfig(config.ClientConfig)
	if err != nil {
		return err
	}
	return o.ApplyTo(&config.Config, config.SharedInformerFactory, host, anyKind,
		feature.DefaultFeatureGate, config.EffectiveVersion, countObjects{})
}

// countObjects configures the quota plugin without evaluators, so that it only counts objects.
type countObjects struct{}

func (countObjects) Initialize(plugin admission.Interface) {
	if wants, ok := plugin.(initializer.WantsQuotaConfiguration); ok {
		wants.SetQuotaConfiguration(quota.NewConfiguration(nil, nil))
	}
}
