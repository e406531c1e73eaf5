package bench

import (
	"context"
	"fmt"
	"os/exec"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
)

// episode is something that a Shoot goes through with its data unchanged. It returns the name that it is counted under.
type episode func(*soakShoot) string

func (c *soakShoot) hibernate() string {
	for _, patch := range []string{harness.Hibernate, harness.Wake} {
		c.patch(patch)
		c.awaitSuccess()
	}
	return "hibernations"
}

func (c *soakShoot) sleep() string {
	c.patch(`{"metadata": {"annotations": {"espalier.dev/sleep-after": "5s"}}}`)
	c.await("falling asleep", func() bool { return c.hasSucceeded() && c.shoot.Status.IsHibernated })
	c.assertWrites() // This request wakes it.
	// It may have fallen asleep again by now.
	c.patch(`{"metadata": {"annotations": {"espalier.dev/sleep-after": null}},
		"spec": {"hibernation": {"enabled": false}}}`)
	c.awaitSuccess()
	return "wakings by a request"
}

func (c *soakShoot) rotate() string {
	old := c.config
	c.rotateTo(gardenv1beta1.RotationPrepared, "rotate-credentials-start")
	c.rotateTo(gardenv1beta1.RotationCompleted, "rotate-credentials-complete")
	c.connect()

	oldCertificate := rest.CopyConfig(c.config)
	oldCertificate.CertData, oldCertificate.KeyData = old.CertData, old.KeyData
	secrets := harness.Must(corev1client.NewForConfig(oldCertificate))(c.soak.t).Secrets("default")
	c.retry("using the old certificate", func(ctx context.Context) error {
		_, err := secrets.List(ctx, metav1.ListOptions{})
		if assert.Error(c.soak.t, err, "%s accepts its old certificate", c) && !apierrors.IsUnauthorized(err) {
			return err
		}
		return nil
	})
	return "rotations"
}

// rotateTo asks only while the rotation is unchanged, because a request whose answer was lost may have begun the phase.
func (c *soakShoot) rotateTo(phase gardenv1beta1.CredentialsRotationPhase, operation string) {
	present := func() gardenv1beta1.CredentialsRotationPhase {
		credentials := ptr.Deref(c.shoot.Status.Credentials, gardenv1beta1.ShootCredentials{})
		rotation := ptr.Deref(credentials.Rotation, gardenv1beta1.ShootCredentialsRotation{})
		return ptr.Deref(rotation.CertificateAuthorities, gardenv1beta1.CARotation{}).Phase
	}
	before := present()
	c.retry(operation, func(ctx context.Context) error {
		if err := c.soak.Get(ctx, client.ObjectKeyFromObject(c.shoot), c.shoot); err != nil || present() != before {
			return err
		}
		return c.soak.MergePatch(c.soak.t, c.shoot, harness.RequestOperation(operation))
	})
	c.await(operation, func() bool { return c.hasSucceeded() && present() == phase })
}

func (c *soakShoot) restore() string {
	c.command("backup", "now", c.String())
	moment := time.Now().Format(time.RFC3339Nano)
	c.write() // The restore must undo this.
	c.command("restore", c.String(), "--to", moment, "--yes")
	c.awaitSuccess()
	return "restores"
}

// command repeats a command of espalier until it succeeds.
func (c *soakShoot) command(args ...string) {
	c.retry(args[0], func(ctx context.Context) error {
		command := exec.CommandContext(ctx, c.soak.espalier, args...)
		command.Env = c.soak.Env()
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	})
}
