package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	authenticationv1alpha1 "github.com/gardener/gardener/pkg/apis/authentication/v1alpha1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
)

// soakShoot is a Shoot as its owner uses it. Each method retries until it has had its effect.
type soakShoot struct {
	soak  *soak
	shoot *gardenv1beta1.Shoot
	// inside is the Shoot's own cluster, and config what that was made from.
	inside client.Client
	config *rest.Config
	// written names the Secrets that the cluster must have.
	written []string
}

// live takes a Project with credentials and a Shoot through their whole life, with the episodes in a random order.
func (s *soak) live(newShoot func(namespace string) *gardenv1beta1.Shoot, episodes ...episode) {
	name := harness.UniqueName()
	namespace := "garden-" + name
	project := &gardenv1beta1.Project{ObjectMeta: harness.Named(name)}
	project.Spec.Namespace = &namespace
	secret := &corev1.Secret{ObjectMeta: harness.In(namespace, "keys")}
	binding := harness.BindingTo(namespace, secret.Name)
	c := &soakShoot{soak: s, shoot: newShoot(namespace)}
	c.shoot.Spec.SecretBindingName = &binding.Name
	for _, o := range []client.Object{project, secret, binding, c.shoot} {
		c.retry("creating", func(ctx context.Context) error { return client.IgnoreAlreadyExists(s.Create(ctx, o)) })
	}
	c.awaitSuccess()
	c.connect()

	for _, i := range rand.Perm(len(episodes)) {
		c.written = append(c.written, c.write())
		s.count(episodes[i](c))
		c.assertWrites()
		if len(c.shoot.Spec.Provider.Workers) > 0 {
			c.runJob()
		}
	}

	for _, o := range []client.Object{secret, binding, project} {
		c.delete(o)
	}
	c.retry("reading the credentials, which the Shoot protects", func(ctx context.Context) error {
		return s.Get(ctx, client.ObjectKeyFromObject(secret), secret)
	})
	c.delete(c.shoot)
	inGarden := &corev1.Namespace{ObjectMeta: harness.Named(namespace)}
	onSeed := &corev1.Namespace{ObjectMeta: harness.Named(c.shoot.Status.TechnicalID)}
	for _, o := range []client.Object{c.shoot, binding, secret, project, inGarden, onSeed} {
		c.awaitGone(o)
	}
	s.count("whole lives of Shoots")
}

func (c *soakShoot) String() string { return c.shoot.Namespace + "/" + c.shoot.Name }

func (c *soakShoot) retry(what string, try func(context.Context) error) {
	c.soak.retry(fmt.Sprintf("%s: %s", c, what), func() error {
		ctx, cancel := context.WithTimeout(c.soak.t.Context(), harness.Patience)
		defer cancel()
		return try(ctx)
	})
}

// await reads the Shoot again and again, until the condition is met.
func (c *soakShoot) await(what string, met func() bool) {
	c.retry(what, func(ctx context.Context) error {
		if err := c.soak.Get(ctx, client.ObjectKeyFromObject(c.shoot), c.shoot); err != nil || met() {
			return err
		}
		return fmt.Errorf("it is at %v", c.shoot.Status.LastOperation)
	})
}

func (c *soakShoot) hasSucceeded() bool {
	observed := c.shoot.Status.ObservedGeneration == c.shoot.Generation
	return observed && strings.HasSuffix(harness.LastOperation(c.shoot), "Succeeded")
}

func (c *soakShoot) awaitSuccess() { c.await("its operation", c.hasSucceeded) }

func (c *soakShoot) patch(patch string) {
	c.retry("patching", func(context.Context) error { return c.soak.MergePatch(c.soak.t, c.shoot, patch) })
}

// connect fetches a new kubeconfig.
func (c *soakShoot) connect() {
	request := &authenticationv1alpha1.AdminKubeconfigRequest{}
	c.retry("a kubeconfig", func(ctx context.Context) error {
		return c.soak.SubResource("adminkubeconfig").Create(ctx, c.shoot, request)
	})
	c.config = harness.Must(clientcmd.RESTConfigFromKubeConfig(request.Status.Kubeconfig))(c.soak.t)
	c.inside = harness.Must(client.New(c.config, client.Options{}))(c.soak.t)
}

func (c *soakShoot) createInside(o client.Object) {
	c.retry("writing to it", func(ctx context.Context) error {
		return client.IgnoreAlreadyExists(c.inside.Create(ctx, o))
	})
}

// write creates a Secret, which the API server encrypts, and returns its name.
func (c *soakShoot) write() string {
	secret := &corev1.Secret{ObjectMeta: harness.In("default", harness.UniqueName())}
	c.createInside(secret)
	return secret.Name
}

func (c *soakShoot) assertWrites() {
	secrets := &corev1.SecretList{}
	c.retry("reading from it", func(ctx context.Context) error {
		return c.inside.List(ctx, secrets, client.InNamespace("default"))
	})
	var found []string
	for _, secret := range secrets.Items {
		found = append(found, secret.Name)
	}
	assert.ElementsMatch(c.soak.t, c.written, found, "the Secrets in %s", c)
}

// runJob proves that the cluster runs pods now. The status of an older pod could be out of date.
func (c *soakShoot) runJob() {
	job := &batchv1.Job{ObjectMeta: harness.In("default", harness.UniqueName())}
	job.Spec.Template.Spec = corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyOnFailure,
		Containers:    []corev1.Container{{Name: "job", Image: idleImage, Command: []string{"sleep", "0"}}},
	}
	c.createInside(job)
	c.retry("running a Job", func(ctx context.Context) error {
		if err := c.inside.Get(ctx, client.ObjectKeyFromObject(job), job); err != nil || job.Status.Succeeded > 0 {
			return err
		}
		return fmt.Errorf("it is at %v", job.Status)
	})
	c.soak.count("Jobs on nodes")
}

func (c *soakShoot) delete(o client.Object) {
	c.retry("deleting", func(ctx context.Context) error {
		confirmation := c.soak.MergePatch(c.soak.t, o, harness.ConfirmDeletion)
		return client.IgnoreNotFound(cmp.Or(confirmation, c.soak.Delete(ctx, o)))
	})
}

func (c *soakShoot) awaitGone(o client.Object) {
	c.retry(fmt.Sprintf("the end of its %T", o), func(ctx context.Context) error {
		if err := c.soak.Get(ctx, client.ObjectKeyFromObject(o), o); !apierrors.IsNotFound(err) {
			return cmp.Or(err, errors.New("it is still there"))
		}
		return nil
	})
}
