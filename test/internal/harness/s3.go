package harness

import (
	"fmt"
	"net"
	"os/exec"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/espalier-project/espalier/adapters/backups"
)

const (
	accessKeyID, secretAccessKey = "espalier", "not-a-secret"

	s3Users = `{"identities": [{"name": "espalier", "actions": ["Admin", "Read", "Write", "List"],
  "credentials": [{"accessKey": "` + accessKeyID + `", "secretKey": "` + secretAccessKey + `"}]}]}`
)

// StartS3 runs SeaweedFS on one of the test's own addresses until the test ends, and returns the URL of a store in it.
func StartS3(t testing.TB, ip string) string {
	t.Helper()
	args := []string{
		"server", "-dir", t.TempDir(), "-ip", ip, "-ip.bind", ip, "-master.telemetry=false", "-volume.max=100",
		"-master.volumeSizeLimitMB=64", "-s3", "-s3.config", WriteFile(t, s3Users), "-s3.port.iceberg=0",
	}
	var held []net.Listener // They keep the ports distinct.
	for _, server := range []string{"s3", "master", "volume", "filer"} {
		for _, flag := range []string{".port", ".port.grpc"} {
			listener := Must(net.Listen("tcp", ip+":0"))(t)
			held = append(held, listener)
			args = append(args, fmt.Sprint("-", server, flag, "=", listener.Addr().(*net.TCPAddr).Port))
		}
	}
	for _, listener := range held {
		require.NoError(t, listener.Close())
	}
	t.Cleanup(Start(t, nil, Must(exec.LookPath("weed"))(t), args...).Kill)

	address := held[0].Addr().String()
	keys := credentials.NewStaticV4(accessKeyID, secretAccessKey, "")
	s3 := Must(minio.New(address, &minio.Options{Creds: keys, MaxRetries: 1}))(t)
	Eventually(t, func(c *assert.CollectT) {
		_ = s3.MakeBucket(t.Context(), "backups", minio.MakeBucketOptions{}) // An earlier try may have made it.
		_, err := s3.PutObject(t.Context(), "backups", "probe", strings.NewReader("x"), 1, minio.PutObjectOptions{})
		assert.NoError(c, err)
	})
	return "s3://backups/garden?endpoint=http://" + address
}

// BackupSecret returns the Secret "backup", with a new key and with the credentials for StartS3.
func BackupSecret(t testing.TB, namespace string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: In(namespace, "backup"), Data: map[string][]byte{
		"key":             []byte(Must(backups.NewKey())(t)),
		"accessKeyID":     []byte(accessKeyID),
		"secretAccessKey": []byte(secretAccessKey),
	}}
}

// S3Env returns the environment with which a command reaches the store of StartS3.
func S3Env() []string {
	return []string{"AWS_ACCESS_KEY_ID=" + accessKeyID, "AWS_SECRET_ACCESS_KEY=" + secretAccessKey}
}
