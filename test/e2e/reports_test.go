package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

var update = flag.Bool("update", false, "write what the commands print to testdata/reports")

var (
	timestamps = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:]{8}Z`)
	shortSpans = regexp.MustCompile(`\(in [\dhms]+\)`)
)

// awaitGolden waits until a command prints its golden file. With -update, it writes the first output that has the mark.
func awaitGolden(t *testing.T, c harness.Cluster, golden, mark, command string) {
	t.Helper()
	path := filepath.Join("testdata", "reports", golden+".txt")
	harness.Eventually(t, func(collect *assert.CollectT) {
		p := c.Espalier(t, strings.Fields(command)...)
		p.Wait(t)
		got := timestamps.ReplaceAllString(p.Stdout.String()+p.Stderr.String(), "TIME")
		got = shortSpans.ReplaceAllString(got, "(in SPAN)")
		require.Regexp(collect, mark, got)
		got = "$ espalier " + command + "\n" + got
		if *update {
			require.NoError(collect, os.WriteFile(path, []byte(got), 0o644))
		}
		assert.Equal(collect, harness.ReadFile(collect, path), got)
	})
}

// followRemedy runs the commands of an explanation's own first remedy.
func followRemedy(t *testing.T, c harness.Cluster, args ...string) {
	t.Helper()
	var e struct {
		Remedies []struct{ Commands [][]string }
	}
	explanation := c.Espalier(t, append([]string{"explain", "-o", "yaml"}, args...)...).Succeeds(t)
	require.NoError(t, yaml.Unmarshal([]byte(explanation), &e))
	for _, command := range e.Remedies[0].Commands {
		c.Kubectl(t, command[1:]...).Succeeds(t)
	}
}

const staleAtOnce = "testdata/stale-at-once.yaml"

func TestEveryStuckStateIsExplained(t *testing.T) {
	suite.Need(t, suite.Long)
	t.Parallel()
	g := harness.Up(t, t.TempDir(), "--simulate", "aws,calico,gardenlinux,gvisor,shoot-networking-filter,probe",
		"--max-control-planes", "1", "--config", staleAtOnce)
	prometheus := startPrometheus(t, g)
	g.MustCreate(t, &gardenv1beta1.Seed{
		ObjectMeta: harness.Named("far"),
		Spec:       gardenv1beta1.SeedSpec{Provider: gardenv1beta1.SeedProvider{Type: "gcp", Region: "far"}},
	})
	cloud := harness.ParseFile(t, "../../examples/cloud.yaml")
	for _, o := range cloud[:len(cloud)-1] {
		g.MustCreate(t, o)
	}
	s := reportsGarden{g.Cluster, t, cloud[len(cloud)-1]}
	s.operations()
	s.extensions()
	s.projects()
	s.members()
	s.seeds()
	s.deletions()
	g.AwaitHealthy(t, s.plainShoot("garden", "well", "{}"))
	t.Run("dashboard", prometheus.answersTheDashboard)
}

// reportsGarden brings about the stuck states, one subject after another. Each method builds on those before it.
type reportsGarden struct {
	harness.Cluster
	t     *testing.T
	cloud *unstructured.Unstructured
}

func (s reportsGarden) cloudShoot(name, script string) *gardenv1beta1.Shoot {
	o := s.cloud.DeepCopy()
	o.SetName(name)
	o.SetAnnotations(map[string]string{"espalier.dev/simulate": script})
	s.MustCreate(s.t, o)
	return &gardenv1beta1.Shoot{ObjectMeta: harness.In("garden-shop", name)}
}

func (s reportsGarden) plainShoot(namespace, name, text string) *gardenv1beta1.Shoot {
	o := harness.ShootWith(s.t, namespace, text)
	o.Name = name
	s.MustCreate(s.t, o)
	return o
}

func (s reportsGarden) drop(shoots ...*gardenv1beta1.Shoot) {
	for _, o := range shoots {
		require.NoError(s.t, s.MergePatch(s.t, o, simulate("delay:0s")))
		s.ConfirmAndDelete(s.t, o)
	}
}

func (s reportsGarden) operations() {
	t := s.t
	s.cloudShoot("prod", "Infrastructure=error:ERR_INFRA_QUOTA_EXCEEDED")
	s.cloudShoot("slow", "Infrastructure=silence")
	flaky := s.cloudShoot("flaky", "Infrastructure=error")
	locked := s.cloudShoot("locked", "Infrastructure=error:ERR_INFRA_UNAUTHORIZED")
	awaitGolden(t, s.Cluster, "shoot-failed", "prod: Failed", "explain shoot/prod -n garden-shop")
	awaitGolden(t, s.Cluster, "shoot-waiting", "not picked it up", "explain shoots slow -A")
	awaitGolden(t, s.Cluster, "shoot-backing-off", "BackingOff", "explain Shoot/flaky -n garden-shop")
	s.Await(t, locked, func(c *assert.CollectT) { assert.Equal(c, "Create Failed", harness.LastOperation(locked)) })
	s.ConfirmAndDelete(t, locked)
	awaitGolden(t, s.Cluster, "shoot-deletion-failed", "Delete Failed", "explain shoot/locked -n garden-shop")
	require.NoError(t, s.MergePatch(t, locked, forceDeletion))
	s.drop(flaky)
	s.AwaitGone(t, flaky, locked)

	s.plainShoot("garden-shop", "sick",
		"{metadata: {annotations: {espalier.dev/simulate: unhealthy}}, spec: {extensions: [{type: probe}]}}")
	awaitGolden(t, s.Cluster, "shoot-unhealthy", "(?s)Unhealthy.*Health +unhealthy", "explain shoot/sick -n garden-shop")
	crowded := s.plainShoot("garden-shop", "crowded", "{}")
	awaitGolden(t, s.Cluster, "shoot-no-room", "NoRoom", "explain shoot/crowded -n garden-shop")
	awaitGolden(t, s.Cluster, "status", "no room", "status -n garden-shop")
	s.drop(crowded, &gardenv1beta1.Shoot{ObjectMeta: harness.In("garden-shop", "slow")})

	t.Log("A watch shows a change.")
	watch := s.Espalier(t, "status", "--watch")
	watch.Prints(t, "garden-shop/sick +Unhealthy")
	target := &gardenv1beta1.Shoot{ObjectMeta: harness.In("garden-shop", "sick")}
	require.NoError(t, s.MergePatch(t, target, harness.Hibernate))
	watch.Prints(t, "garden-shop/sick +Hibernated")
	assert.Zero(t, watch.Signal(t, syscall.SIGINT))
}

func (s reportsGarden) extensions() {
	t := s.t
	s.Register(t, "stock", "OnDemand", gardenv1.HelmControllerDeployment{RawChart: harness.ChartOf(t, stockChart)})
	needy := s.plainShoot("garden-shop", "needy", "spec: {extensions: [{type: stock}, {type: unheard}]}")
	awaitGolden(t, s.Cluster, "shoot-needs-extensions", "(?s)needy: Processing.*has no nodes.*ControllerNotHealthy",
		"explain shoot/needy -n garden-shop")
	s.drop(needy)

	broken := s.Register(t, "broken", "Always", gardenv1.HelmControllerDeployment{
		RawChart: harness.ChartOf(t, `{{ fail "a red \x1b[31m herring" }}`),
	})
	awaitGolden(t, s.Cluster, "installation-invalid", "(?s)herring.*Installed.*Required", "explain ctrlinst/"+broken.Name)
	require.NoError(t, s.Delete(t.Context(), &gardenv1beta1.ControllerRegistration{ObjectMeta: harness.Named("broken")}))

	kept := s.Register(t, "kept", "Always", gardenv1.HelmControllerDeployment{
		RawChart: harness.ChartOf(t, harness.SettingsChart),
	})
	s.MustCreate(t, harness.ExtensionOf("garden", "kept"))
	s.AwaitConditions(t, kept, "Valid=True", "Required=True", "Installed=True", "Healthy=True", "Progressing=False")
	require.NoError(t, s.Delete(t.Context(), kept))
	awaitGolden(t, s.Cluster, "installation-required", "ExtensionObjectsExist",
		"explain controllerinstallation/"+kept.Name)
}

func (s reportsGarden) projects() {
	t := s.t
	project := func(name, namespace string) *gardenv1beta1.Project {
		p := &gardenv1beta1.Project{ObjectMeta: harness.Named(name), Spec: gardenv1beta1.ProjectSpec{Namespace: &namespace}}
		s.MustCreate(t, p)
		return p
	}
	s.MustCreate(t, &corev1.Namespace{ObjectMeta: harness.Named("garden-taken")})
	project("taken", "garden-taken")
	awaitGolden(t, s.Cluster, "project-failed", "Phase +Failed", "explain project/taken")

	project("idle", "garden-idle")
	awaitGolden(t, s.Cluster, "project-stale", "(?s)will be deleted on.*Ready", "explain project/idle")
	followRemedy(t, s.Cluster, "project/idle")
	awaitGolden(t, s.Cluster, "project-exempt", "Use +The namespace is annotated", "explain project/idle")

	lender := project("lender", "garden-lender")
	s.MustCreate(t, &corev1.Secret{ObjectMeta: harness.In("garden-lender", "keys")})
	s.CreateAll(t, "garden-shop", `---
{apiVersion: security.gardener.cloud/v1alpha1, kind: CredentialsBinding, metadata: {name: loan, namespace: NS},
 provider: {type: aws},
 credentialsRef: {apiVersion: v1, kind: Secret, namespace: garden-lender, name: keys}}`)
	awaitGolden(t, s.Cluster, "secret-held", "Finalizers", "explain secret/keys -n garden-lender")
	s.ConfirmAndDelete(t, lender)
	awaitGolden(t, s.Cluster, "project-namespace-held", "(?s)Secret garden-lender/keys: ResourceReferenced",
		"explain project/lender")
	secret := &corev1.Secret{ObjectMeta: harness.In("garden-lender", "keys")}
	require.NoError(t, s.MergePatch(t, secret, `{"metadata":{"finalizers":null}}`))
	awaitGolden(t, s.Cluster, "binding-target-missing", "TargetMissing", "explain credentialsbinding/loan -n garden-shop")

	s.Kubectl(t, "label", "namespace", "garden", "gardener.cloud/role=project",
		"project.gardener.cloud/name=garden").Succeeds(t)
	s.AwaitReady(t, project("garden", "garden"))
	s.plainShoot("garden", "ignored", `{metadata: {annotations: {shoot.gardener.cloud/ignore: "true"}}}`)
	awaitGolden(t, s.Cluster, "shoot-ignored", "(?s)Skipped.*Create Pending", "explain shoot/ignored -n garden")
}

func (s reportsGarden) members() {
	t := s.t
	p := &gardenv1beta1.Project{ObjectMeta: harness.Named("shop")}
	require.NoError(t, s.MergePatch(t, p, `{"spec":{"members":[{"kind":"User","name":"viewer","role":"viewer"}]}}`))
	viewer := s.ActingAs(t, "viewer", "garden-shop")
	awaitGolden(t, viewer, "viewer-shoot", "prod: Failed", "explain shoot/prod")
	awaitGolden(t, viewer, "viewer-project", "Phase", "explain project/shop")
	awaitGolden(t, viewer, "viewer-binding", "Holds", "explain sb/aws")
	awaitGolden(t, viewer, "viewer-secret", "may not", "explain secret/aws")
	awaitGolden(t, viewer, "viewer-status", `1 in trouble, 0 busy`, "status")
	withoutNamespace := s.ActingAs(t, "viewer", "").Espalier(t, "status").Succeeds(t)
	assert.Equal(t, viewer.Espalier(t, "status").Succeeds(t), withoutNamespace, "a member sees their own Projects")
	assert.Equal(t, 1, viewer.Espalier(t, "status", "--exit-code").Wait(t))
	assert.Equal(t, 2, viewer.Espalier(t, "status", "--exit-code", "absent").Wait(t))
	assert.Equal(t, 2, viewer.Espalier(t, "status", "--exit-code", "-n", "garden-shpo").Wait(t))
	assert.Contains(t, viewer.Espalier(t, "status", "--exit-code", "sick").Succeeds(t), "0 in trouble, 0 busy, 1 fine.")
	assert.Regexp(t, `(?s)prod: Failed.*What helps.*espalier: Shoot garden-shop/prod has Failed: .*simulated`,
		viewer.Espalier(t, "wait", "prod").Fails(t))
	assert.Contains(t, viewer.Espalier(t, "wait", "garden-idle/any", "--for=deleted").Fails(t), "you may not read")
	assert.Contains(t, viewer.Espalier(t, "kubeconfig", "sick").Fails(t), "--viewer gives you one")
	assert.Equal(t, "shoot/prod\nshoot/sick\n:4\n", viewer.Espalier(t, "__complete", "explain", "shoot/").Succeeds(t))
	for _, format := range []string{"json", "yaml"} { // The example's keys have the value "example".
		assert.NotRegexp(t, "example|ZXhhbXBsZQ",
			s.Espalier(t, "explain", "secret/aws", "-n", "garden-shop", "-o", format).Succeeds(t))
	}
}

func (s reportsGarden) seeds() {
	t := s.t
	s.AwaitSeed(t, "far", gardenv1beta1.ConditionUnknown)
	awaitGolden(t, s.Cluster, "seed-silent", "StatusUnknown", "explain seed/far --config "+staleAtOnce)
	homeless := s.plainShoot("garden-shop", "homeless", "spec: {seedSelector: {matchLabels: {tier: gold}}}")
	awaitGolden(t, s.Cluster, "shoot-unscheduled", "Create Pending", "explain shoot/homeless -n garden-shop")
	deserted := s.plainShoot("garden-shop", "deserted", "spec: {seedName: far}")
	awaitGolden(t, s.Cluster, "shoot-unserved", "Unserved", "explain shoot/deserted -n garden-shop --config "+staleAtOnce)
	s.drop(homeless, deserted)
	s.AwaitGone(t, homeless, deserted)

	require.NoError(t, s.MergePatch(t, harness.InstallationOn("far", "kept"),
		`{"metadata":{"finalizers":["core.gardener.cloud/controllerinstallation"]}}`))
	require.NoError(t, s.Delete(t.Context(), &gardenv1beta1.Seed{ObjectMeta: harness.Named("far")}))
	awaitGolden(t, s.Cluster, "seed-deletion", `Held\n[^\n]*\[ControllerInstallation kept-\w+\]`,
		"explain seed/far --config "+staleAtOnce)

	s.Kubectl(t, "annotate", "seed/local", "shoot.gardener.cloud/emergency-stop-reconciliations=true").Succeeds(t)
	awaitGolden(t, s.Cluster, "shoot-emergency-stop", "Skipped", "explain shoot/prod -n garden-shop")
	followRemedy(t, s.Cluster, "seed/local")
}

func (s reportsGarden) deletions() {
	t := s.t
	sick := &gardenv1beta1.Shoot{ObjectMeta: harness.In("garden-shop", "sick")}
	s.drop(sick)
	s.Kubectl(t, "delete", "-n", "garden-shop", "secret/aws", "secretbinding/aws", "--wait=false").Succeeds(t)
	awaitGolden(t, s.Cluster, "secret-deletion", "Delete Shoot", "explain secret/aws -n garden-shop")
	awaitGolden(t, s.Cluster, "binding-deletion", "Delete Shoot", "explain secretbinding/aws -n garden-shop")
	s.ConfirmAndDelete(t, &gardenv1beta1.Shoot{ObjectMeta: harness.In("garden-shop", "prod")})
	s.ConfirmAndDelete(t, &gardenv1beta1.Project{ObjectMeta: harness.Named("shop")})
	s.AwaitGone(t, sick)
	awaitGolden(t, s.Cluster, "project-deletion", "(?s)Terminating.*prod: Failed", "explain project/shop")
}
