package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientauthenticationv1 "k8s.io/client-go/pkg/apis/clientauthentication/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/espalier-project/espalier/cmd/espalier/internal/kubeconfigs"
	"github.com/espalier-project/espalier/domain/object"
)

// credentialCommand is in users' kubeconfigs, with its flags.
const credentialCommand = "credential"

// renewBefore leaves a request time to arrive before its certificate expires, also if the clocks differ a little.
const renewBefore = 2 * time.Minute

// renewingUser has kubectl call this program. It names the garden as this call has found it, because the user's
// current context may be another by then, such as the Shoot's own.
func (f *kubeconfigFlags) renewingUser(shoot object.Key) (*clientcmdapi.AuthInfo, error) {
	garden := f.connection.load()
	raw, err := garden.RawConfig()
	if err != nil {
		return nil, err
	}
	var files []string
	for _, file := range garden.ConfigAccess().GetLoadingPrecedence() {
		if file, err = filepath.Abs(file); err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	args := []string{
		credentialCommand, "shoot/" + shoot.String(),
		"--context=" + cmp.Or(f.connection.context, raw.CurrentContext), "--expiration=" + f.expiration.String(),
	}
	if f.viewer {
		args = append(args, "--viewer")
	}
	list := strings.Join(files, string(filepath.ListSeparator))
	return &clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
		APIVersion:         clientauthenticationv1.SchemeGroupVersion.String(),
		Command:            invokedPath(),
		Args:               args,
		Env:                []clientcmdapi.ExecEnvVar{{Name: clientcmd.RecommendedConfigPathEnvVar, Value: list}},
		InteractiveMode:    clientcmdapi.IfAvailableExecInteractiveMode, // The garden's own login may ask something.
		ProvideClusterInfo: true,
	}}, nil
}

// invokedPath returns this program's path as the user has called it. A link is not resolved, because an upgrade may
// point it at another file.
func invokedPath() string {
	path, err := exec.LookPath(os.Args[0])
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil || startedByGoRun() {
		return "espalier"
	}
	return path
}

func newCredentialCommand() *cobra.Command {
	var f kubeconfigFlags
	cmd := &cobra.Command{
		Use:   credentialCommand + " NAMESPACE/SHOOT",
		Short: "Give kubectl a short-lived credential for a Shoot; `kubeconfig --exec` has it called",
		Args:  needsTarget,
		RunE:  f.printCredential,
	}
	cmd.Flags().BoolVar(&f.viewer, "viewer", false, "read-only access, without Secrets")
	cmd.Flags().DurationVar(&f.expiration, "expiration", renewedValidity, "how long it is valid")
	f.addConnectionTo(cmd, namespaceOfShoot)
	return cmd
}

// printCredential uses a cache, because kubectl keeps nothing from one of its runs to the next.
func (f *kubeconfigFlags) printCredential(cmd *cobra.Command, args []string) error {
	cache, noCache := credentialCache()
	text, _ := os.ReadFile(cache) // Without it, a new one is fetched.
	if !isFresh(text) {
		var err error
		if text, err = f.fetchCredential(cmd.Context(), args); err != nil {
			return err
		}
		if noCache == nil {
			_ = kubeconfigs.WriteFile(cache, text) // The credential is good all the same.
		}
	}
	return writePrivately(cmd.OutOrStdout(), text)
}

// credentialCache returns the file for this very call. kubectl passes the Shoot's CAs in its variable, so a kubeconfig
// that has new ones gets a new credential.
func credentialCache() (string, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	call := fmt.Appendf(nil, "%q %q %q",
		os.Args[1:], os.Getenv(clientcmd.RecommendedConfigPathEnvVar), os.Getenv("KUBERNETES_EXEC_INFO"))
	dir = filepath.Join(dir, "espalier", "credentials")
	return filepath.Join(dir, fmt.Sprintf("%x.json", sha256.Sum256(call))), os.MkdirAll(dir, 0o700)
}

func isFresh(text []byte) bool {
	var cached clientauthenticationv1.ExecCredential
	if json.Unmarshal(text, &cached) != nil || cached.Status == nil || cached.Status.ExpirationTimestamp == nil {
		return false
	}
	return time.Now().Before(cached.Status.ExpirationTimestamp.Time)
}

func (f *kubeconfigFlags) fetchCredential(ctx context.Context, args []string) ([]byte, error) {
	target, err := f.connectAndLocate(ctx, args, parseShoot)
	if err != nil {
		return nil, err
	}
	issued, err := f.request(ctx, target)
	if err != nil {
		return nil, err
	}
	entry, err := kubeconfigs.Parse(issued.kubeconfig)
	if err != nil {
		return nil, err
	}
	return json.Marshal(clientauthenticationv1.ExecCredential{
		TypeMeta: metav1.TypeMeta{APIVersion: clientauthenticationv1.SchemeGroupVersion.String(), Kind: "ExecCredential"},
		Status: &clientauthenticationv1.ExecCredentialStatus{
			ExpirationTimestamp:   new(metav1.NewTime(issued.expires.Add(-renewBefore))),
			ClientCertificateData: string(entry.User.ClientCertificateData),
			ClientKeyData:         string(entry.User.ClientKeyData),
		},
	})
}
