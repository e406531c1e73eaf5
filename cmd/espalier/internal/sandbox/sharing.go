package sandbox

import (
	"context"
	"crypto/tls"
	_ "embed" // For the audit policy.
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/gardenetcd"
	"github.com/espalier-project/espalier/adapters/k8s/install"
	"github.com/espalier-project/espalier/cmd/espalier/internal/logins"
	"github.com/espalier-project/espalier/cmd/espalier/internal/storagelimit"
)

// DefaultAuditPolicy records who has read or changed what, and never the content of a Secret.
//
//go:embed audit-policy.yaml
var DefaultAuditPolicy string

// While a garden is shared, this ConfigMap in kube-system has its URL under this key.
const (
	AddressConfigMap = "espalier-address"
	AddressKey       = "server"
)

// The paths of the garden's webhooks.
const (
	LoginsPath  = "/logins"
	storagePath = "/project-storage"
)

// serveWebhooks answers the API servers' questions about logins and, in a shared garden, about Projects' storage.
func (s *Sandbox) serveWebhooks(ctx context.Context) error {
	if err := s.connect(); err != nil {
		return err
	}
	core, err := corev1client.NewForConfig(s.controllerConfig)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", s.garden.WebhookAddress())
	if err != nil {
		return fmt.Errorf("cannot serve the garden's webhooks: %w", err)
	}
	files, routes := s.garden.APIFiles(), http.NewServeMux()
	routes.Handle(LoginsPath, logins.In(core).Webhook())
	if limits := s.options.Limits; limits.Shared {
		guard := &storagelimit.Guard{Limit: limits.Storage, Namespaces: core.Namespaces()}
		etcd := gardenetcd.Client{URL: files.EtcdURL, CAFile: files.EtcdCA, CertFile: files.EtcdCert, KeyFile: files.EtcdKey}
		go guard.Follow(ctx, etcd, s.log)
		routes.Handle(storagePath, guard.Webhook())
	}
	// The certificate is renewed while the garden runs.
	current := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(files.Cert, files.Key)
		return &pair, err
	}
	server := &http.Server{
		Handler:           routes,
		TLSConfig:         &tls.Config{GetCertificate: current},
		ReadHeaderTimeout: 10 * time.Second,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	go server.ServeTLS(listener, "", "") //nolint:errcheck // It ends only when it is closed.
	s.stopWebhooks = func() { _ = server.Close() }
	return nil
}

// installSharing applies the objects of a shared garden, or deletes those of an earlier start.
func (s *Sandbox) installSharing(ctx context.Context) error {
	ca, err := os.ReadFile(s.garden.APIFiles().CA)
	if err != nil {
		return err
	}
	address := &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: AddressConfigMap},
		Data:       map[string]string{AddressKey: s.options.Address.URL()},
	}
	webhook := storagelimit.Configuration("https://"+s.garden.WebhookAddress()+storagePath, ca)
	for _, o := range []client.Object{webhook, address} {
		if err := s.installIf(ctx, s.options.Limits.Shared, o); err != nil {
			return fmt.Errorf("%s: %w", o.GetName(), err)
		}
	}
	return nil
}

func (s *Sandbox) installIf(ctx context.Context, wanted bool, o client.Object) error {
	if !wanted {
		found, err := s.exists(ctx, o)
		if !found {
			return err
		}
		return client.IgnoreNotFound(s.admin.Delete(ctx, o))
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(o)
	if err != nil {
		return err
	}
	return install.Apply(ctx, s.admin, &unstructured.Unstructured{Object: content})
}
