package apiserver

import (
	"strings"
	"testing"
)

func TestWhatAShootNamesMustExistAndBeReadable(t *testing.T) {
	const (
		apiServer = "spec.kubernetes.kubeAPIServer."
		secret    = `{apiVersion: v1, kind: Secret, name: NAME}`
	)
	inAPIServer := func(config string) string { return `{kubernetes: {kubeAPIServer: {` + config + `}}}` }
	authorization := func(configMap, secret string) string {
		return inAPIServer(`structuredAuthorization: {configMapName: ` + configMap +
			`, kubeconfigs: [{authorizerName: a, secretName: ` + secret + `}]}`)
	}
	for name, c := range map[string]struct{ spec, path string }{
		"a Secret": {`{resources: [{name: a, resourceRef: ` + secret + `}]}`, "spec.resources[0]"},
		"a ConfigMap": {`{resources: [{name: a, resourceRef: {apiVersion: v1, kind: ConfigMap, name: NAME}}]}`,
			"spec.resources[0]"},
		"DNS credentials": {`{dns: {domain: a.example, providers: [{type: a, credentialsRef: ` + secret + `}]}}`,
			"spec.dns.providers[0]"},
		"an audit policy": {inAPIServer(`auditConfig: {auditPolicy: {configMapRef: {name: NAME}}}`),
			apiServer + "auditConfig.auditPolicy.configMapRef.name"},
		"authentication": {inAPIServer(`structuredAuthentication: {configMapName: NAME}`),
			apiServer + "structuredAuthentication.configMapName"},
		"authorization": {authorization("NAME", "cloud"), apiServer + "structuredAuthorization.configMapName"},
		"an authorizer": {authorization("cloud", "NAME"), apiServer + "structuredAuthorization.kubeconfigs[0].secretName"},
	} {
		t.Run(name, func(t *testing.T) {
			naming := func(name string) string { return "spec: " + strings.ReplaceAll(c.spec, "NAME", name) }
			g := newGarden(t, settingsFiles("cloud"),
				`{kind: ConfigMap, metadata: {name: deleted, deletionTimestamp: "2020-01-01T00:00:00Z"}}`)
			member := g.as("ada", "get secrets", "get configmaps")

			member.create(aShoot, naming("absent")).must(refused(c.path), refusedWith("Not found"))
			member.create(aShoot, naming("deleted")).must(refused(c.path), refusedWith("is being deleted"))
			g.as("bob").create(aShoot, naming("cloud")).must(refusedWith("you may not get"))
			member.create(aShoot, naming("cloud")).must(accepted)
			member.patch(aShoot, naming("absent")).must(refused(c.path))
		})
	}
}

func TestAnAdmissionPluginsSecretNeedsAKubeconfig(t *testing.T) {
	naming := func(name string) string {
		return strings.ReplaceAll(`
spec:
  resources: [{name: a, resourceRef: {apiVersion: v1, kind: Secret, name: NAME}}]
  kubernetes:
    kubeAPIServer: {admissionPlugins: [{name: ValidatingAdmissionWebhook, kubeconfigSecretName: NAME}]}`, "NAME", name)
	}
	newGarden(t, `{kind: Secret, metadata: {name: webhook}, data: {kubeconfig: e30=}}`).testCreate(aShoot, []testCase{
		{"with one", naming("webhook"), accepted},
		{"without", naming("cloud"), refusedWith(`Secret "cloud" needs the key "kubeconfig"`)},
	})
}

func TestAShootStaysEditableWhateverBecomesOfWhatItNames(t *testing.T) {
	const (
		first  = `{name: a, resourceRef: {apiVersion: v1, kind: Secret, name: keys}}`
		second = `{name: b, resourceRef: {apiVersion: v1, kind: Secret, name: cloud}}`
		again  = `{name: c, resourceRef: {apiVersion: v1, kind: Secret, name: keys}}`
	)
	g := newGarden(t, `{kind: Secret, metadata: {name: keys}}`, merged(t, aShoot, `spec: {resources: [`+first+`]}`))

	g.add(`{kind: Secret, metadata: {name: keys, deletionTimestamp: "2020-01-01T00:00:00Z"}}`)
	g.testPatch(aShoot, []testCase{
		{"a second use of what it holds", `spec: {resources: [` + first + `, ` + again + `]}`, accepted},
	})

	clear(g.kube.secrets)
	g.as("bob").patch(aShoot, `spec: {hibernation: {enabled: true}}`).must(accepted)
	g.as("bob").patch(aShoot, `spec: {resources: [`+again+`]}`).must(refusedWith("you may not get secrets"))
	g.patch(aShoot, `spec: {resources: [`+second+`, `+first+`]}`).must(accepted)
}
