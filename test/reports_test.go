package test

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"
)

var update = flag.Bool("update", false, "write what the commands print to testdata/reports")

var (
	timestamps = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:]{8}Z`)
	shortSpans = regexp.MustCompile(`\(in [\dhms]+\)`)
)

// shows waits until a command prints its golden file. With -update, it writes the first output that has the mark.
func (c cluster) shows(t *testing.T, golden, mark, command string) {
	t.Helper()
	path := filepath.Join("testdata", "reports", golden+".txt")
	assert.EventuallyWithT(t, func(collect *assert.CollectT) {
		p := c.espalier(t, strings.Fields(command)...)
		p.wait(t)
		got := shortSpans.ReplaceAllString(timestamps.ReplaceAllString(p.stdout.String()+p.stderr.String(), "TIME"), "(in SPAN)")
		require.Regexp(collect, mark, got)
		if got = "$ espalier " + command + "\n" + got; *update {
			require.NoError(collect, os.WriteFile(path, []byte(got), 0o644))
		}
		assert.Equal(collect, string(must(os.ReadFile(path))(collect)), got)
	}, patience, 200*time.Millisecond)
}

// follows runs the commands of an explanation's own first remedy.
func (c cluster) follows(t *testing.T, args ...string) {
	t.Helper()
	var e struct {
		Remedies []struct{ Commands [][]string }
	}
	require.NoError(t, yaml.Unmarshal([]byte(c.espalier(t, append([]string{"explain", "-o", "yaml"}, args...)...).succeeds(t)), &e))
	for _, command := range e.Remedies[0].Commands {
		c.kubectl(t, command[1:]...).succeeds(t)
	}
}

// actingAs is for commands; as is for the client.
func (c cluster) actingAs(t *testing.T, user, namespace string) cluster {
	config := must(clientcmd.LoadFromFile(c.kubeconfig))(t)
	current := config.Contexts[config.CurrentContext]
	config.AuthInfos[current.AuthInfo].Impersonate, current.Namespace = user, namespace
	return connect(t, writeFile(t, string(must(clientcmd.Write(*config))(t))))
}

const staleAtOnce = "testdata/stale-at-once.yaml"

func TestEveryStuckStateIsExplained(t *testing.T) {
	t.Parallel()
	g := up(t, t.TempDir(), "--simulate", "aws,calico,gardenlinux,gvisor,shoot-networking-filter,probe", "--max-control-planes", "1", "--config", staleAtOnce)
	prometheus := g.scraped(t)
	g.mustCreate(t, &gardenv1beta1.Seed{ObjectMeta: named("far"), Spec: gardenv1beta1.SeedSpec{Provider: gardenv1beta1.SeedProvider{Type: "gcp", Region: "far"}}})
	cloud := parse(t, string(must(os.ReadFile("../examples/cloud.yaml"))(t)))
	for _, o := range cloud[:len(cloud)-1] {
		g.mustCreate(t, o)
	}
	s := story{g.cluster, t, cloud[len(cloud)-1]}
	s.operations()
	s.extensions()
	s.projects()
	s.members()
	s.seeds()
	s.deletions()
	g.awaitHealthy(t, s.plainShoot("garden", "well", "{}"))
	t.Run("dashboard", prometheus.answersTheDashboard)
}

type story struct {
	cluster
	t     *testing.T
	cloud *unstructured.Unstructured
}

func (s story) cloudShoot(name, script string) *gardenv1beta1.Shoot {
	o := s.cloud.DeepCopy()
	o.SetName(name)
	o.SetAnnotations(map[string]string{"espalier.dev/simulate": script})
	s.mustCreate(s.t, o)
	return &gardenv1beta1.Shoot{ObjectMeta: in("garden-shop", name)}
}

func (s story) plainShoot(namespace, name, text string) *gardenv1beta1.Shoot {
	o := shootWith(s.t, namespace, text)
	o.Name = name
	s.mustCreate(s.t, o)
	return o
}

func (s story) drop(shoots ...*gardenv1beta1.Shoot) {
	for _, o := range shoots {
		require.NoError(s.t, s.patch(s.t, o, simulate("delay:0s")))
		s.confirmAndDelete(s.t, o)
	}
}

func (s story) operations() {
	t := s.t
	s.cloudShoot("prod", "Infrastructure=error:ERR_INFRA_QUOTA_EXCEEDED")
	s.cloudShoot("slow", "Infrastructure=silence")
	flaky, locked := s.cloudShoot("flaky", "Infrastructure=error"), s.cloudShoot("locked", "Infrastructure=error:ERR_INFRA_UNAUTHORIZED")
	s.shows(t, "shoot-failed", "Parked", "explain shoot/prod -n garden-shop")
	s.shows(t, "shoot-waiting", "not picked it up", "explain shoots slow -A")
	s.shows(t, "shoot-backing-off", "BackingOff", "explain Shoot/flaky -n garden-shop")
	s.await(t, locked, func(c *assert.CollectT) { assert.Equal(c, "Create Failed", operation(locked)) })
	s.confirmAndDelete(t, locked)
	s.shows(t, "shoot-deletion-failed", "Delete Failed", "explain shoot/locked -n garden-shop")
	require.NoError(t, s.patch(t, locked, `{"metadata":{"annotations":{"confirmation.gardener.cloud/force-deletion":"true"}}}`))
	s.drop(flaky)
	s.awaitGone(t, flaky, locked)

	s.plainShoot("garden-shop", "sick", "{metadata: {annotations: {espalier.dev/simulate: unhealthy}}, spec: {extensions: [{type: probe}]}}")
	s.shows(t, "shoot-unhealthy", "(?s)Unhealthy.*Health +unhealthy", "explain shoot/sick -n garden-shop")
	crowded := s.plainShoot("garden-shop", "crowded", "{}")
	s.shows(t, "shoot-no-room", "NoRoom", "explain shoot/crowded -n garden-shop")
	s.shows(t, "status", "no room", "status -n garden-shop")
	s.drop(crowded, &gardenv1beta1.Shoot{ObjectMeta: in("garden-shop", "slow")})

	t.Log("A watch shows a change.")
	watch := s.espalier(t, "status", "--watch")
	watch.prints(t, "garden-shop/sick +Unhealthy")
	require.NoError(t, s.patch(t, &gardenv1beta1.Shoot{ObjectMeta: in("garden-shop", "sick")}, hibernate))
	watch.prints(t, "garden-shop/sick +Hibernated")
	assert.Zero(t, watch.signal(t, syscall.SIGINT))
}

func (s story) extensions() {
	t := s.t
	s.register(t, "stock", "OnDemand", gardenv1.HelmControllerDeployment{RawChart: chartOf(t, stockChart)})
	needy := s.plainShoot("garden-shop", "needy", "spec: {extensions: [{type: stock}, {type: unheard}]}")
	s.shows(t, "shoot-needs-extensions", "(?s)UnderWay.*has no nodes.*ControllerNotHealthy", "explain shoot/needy -n garden-shop")
	s.drop(needy)

	broken := s.register(t, "broken", "Always", gardenv1.HelmControllerDeployment{RawChart: chartOf(t, `{{ fail "a red \x1b[31m herring" }}`)})
	s.shows(t, "installation-invalid", "(?s)herring.*Installed.*Required", "explain ctrlinst/"+broken.Name)
	require.NoError(t, s.Delete(t.Context(), &gardenv1beta1.ControllerRegistration{ObjectMeta: named("broken")}))

	kept := s.register(t, "kept", "Always", gardenv1.HelmControllerDeployment{RawChart: chartOf(t, settingsChart)})
	s.mustCreate(t, extensionOf("garden", "kept"))
	s.awaitConditions(t, kept, "Required=True", "Installed=True", "Healthy=True", "Progressing=False")
	require.NoError(t, s.Delete(t.Context(), kept))
	s.shows(t, "installation-required", "ExtensionObjectsExist", "explain controllerinstallation/"+kept.Name)
}

func (s story) projects() {
	t := s.t
	project := func(name, namespace string) *gardenv1beta1.Project {
		p := &gardenv1beta1.Project{ObjectMeta: named(name), Spec: gardenv1beta1.ProjectSpec{Namespace: &namespace}}
		s.mustCreate(t, p)
		return p
	}
	s.mustCreate(t, &corev1.Namespace{ObjectMeta: named("garden-taken")})
	project("taken", "garden-taken")
	s.shows(t, "project-failed", "Phase +Failed", "explain project/taken")

	project("idle", "garden-idle")
	s.shows(t, "project-stale", "(?s)will be deleted on.*Ready", "explain project/idle")
	s.follows(t, "project/idle")
	s.shows(t, "project-exempt", "Use +The namespace is annotated", "explain project/idle")

	lender := project("lender", "garden-lender")
	s.mustCreate(t, &corev1.Secret{ObjectMeta: in("garden-lender", "keys")})
	s.create(t, "garden-shop", `---
{apiVersion: security.gardener.cloud/v1alpha1, kind: CredentialsBinding, metadata: {name: loan, namespace: NS}, provider: {type: aws},
 credentialsRef: {apiVersion: v1, kind: Secret, namespace: garden-lender, name: keys}}`)
	s.shows(t, "secret-held", "Finalizers", "explain secret/keys -n garden-lender")
	s.confirmAndDelete(t, lender)
	s.shows(t, "project-namespace-held", "(?s)Secret garden-lender/keys: ResourceReferenced", "explain project/lender")
	require.NoError(t, s.patch(t, &corev1.Secret{ObjectMeta: in("garden-lender", "keys")}, `{"metadata":{"finalizers":null}}`))
	s.shows(t, "binding-target-missing", "TargetMissing", "explain credentialsbinding/loan -n garden-shop")

	s.kubectl(t, "label", "namespace", "garden", "gardener.cloud/role=project", "project.gardener.cloud/name=garden").succeeds(t)
	s.awaitReady(t, project("garden", "garden"))
	s.plainShoot("garden", "ignored", `{metadata: {annotations: {shoot.gardener.cloud/ignore: "true"}}}`)
	s.shows(t, "shoot-ignored", "(?s)Skipped.*Create Pending", "explain shoot/ignored -n garden")
}

func (s story) members() {
	t := s.t
	p := &gardenv1beta1.Project{ObjectMeta: named("shop")}
	require.NoError(t, s.patch(t, p, `{"spec":{"members":[{"kind":"User","name":"viewer","role":"viewer"}]}}`))
	viewer := s.actingAs(t, "viewer", "garden-shop")
	viewer.shows(t, "viewer-shoot", "Parked", "explain shoot/prod")
	viewer.shows(t, "viewer-project", "Phase", "explain project/shop")
	viewer.shows(t, "viewer-binding", "Holds", "explain sb/aws")
	viewer.shows(t, "viewer-secret", "may not", "explain secret/aws")
	viewer.shows(t, "viewer-status", `1 in trouble, 0 busy`, "status")
	assert.Equal(t, "shoot/prod\nshoot/sick\n:4\n", viewer.espalier(t, "__complete", "explain", "shoot/").succeeds(t))
	for _, format := range []string{"json", "yaml"} { // The example's keys have the value "example".
		assert.NotRegexp(t, "example|ZXhhbXBsZQ", s.espalier(t, "explain", "secret/aws", "-n", "garden-shop", "-o", format).succeeds(t))
	}
}

func (s story) seeds() {
	t := s.t
	s.awaitSeed(t, "far", gardenv1beta1.ConditionUnknown)
	s.shows(t, "seed-silent", "StatusUnknown", "explain seed/far --config "+staleAtOnce)
	homeless := s.plainShoot("garden-shop", "homeless", "spec: {seedSelector: {matchLabels: {tier: gold}}}")
	s.shows(t, "shoot-unscheduled", "Create Pending", "explain shoot/homeless -n garden-shop")
	deserted := s.plainShoot("garden-shop", "deserted", "spec: {seedName: far}")
	s.shows(t, "shoot-unserved", "Unserved", "explain shoot/deserted -n garden-shop --config "+staleAtOnce)
	s.drop(homeless, deserted)
	s.awaitGone(t, homeless, deserted)

	require.NoError(t, s.patch(t, installationOn("far", "kept"), `{"metadata":{"finalizers":["core.gardener.cloud/controllerinstallation"]}}`))
	require.NoError(t, s.Delete(t.Context(), &gardenv1beta1.Seed{ObjectMeta: named("far")}))
	s.shows(t, "seed-deletion", `Held\n[^\n]*\[ControllerInstallation kept-\w+\]`, "explain seed/far --config "+staleAtOnce)

	s.kubectl(t, "annotate", "seed/local", "shoot.gardener.cloud/emergency-stop-reconciliations=true").succeeds(t)
	s.shows(t, "shoot-emergency-stop", "Skipped", "explain shoot/prod -n garden-shop")
	s.follows(t, "seed/local")
}

func (s story) deletions() {
	t := s.t
	sick := &gardenv1beta1.Shoot{ObjectMeta: in("garden-shop", "sick")}
	s.drop(sick)
	s.kubectl(t, "delete", "-n", "garden-shop", "secret/aws", "secretbinding/aws", "--wait=false").succeeds(t)
	s.shows(t, "secret-deletion", "Delete Shoot", "explain secret/aws -n garden-shop")
	s.shows(t, "binding-deletion", "Delete Shoot", "explain secretbinding/aws -n garden-shop")
	s.confirmAndDelete(t, &gardenv1beta1.Shoot{ObjectMeta: in("garden-shop", "prod")})
	s.confirmAndDelete(t, &gardenv1beta1.Project{ObjectMeta: named("shop")})
	s.awaitGone(t, sick)
	s.shows(t, "project-deletion", "(?s)Terminating.*prod: Parked", "explain project/shop")
}
