package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func openSharing(args ...string) (sharing, error) {
	var f sharingFlags
	cmd := &cobra.Command{}
	f.addTo(cmd)
	if err := cmd.ParseFlags(args); err != nil {
		return sharing{}, err
	}
	s, err := f.open()
	if s.listener != nil {
		err = s.listener.Close()
	}
	return s, err
}

func TestTheSharedAddressComesFromTheFlags(t *testing.T) {
	for external, want := range map[string]string{
		"":                    `^https://127\.0\.0\.1:\d+$`,
		"Garden.Example.com.": `^https://garden\.example\.com:\d+$`,
		"garden.test:443":     `^https://garden\.test:443$`,
		"2001:db8::1":         `^https://\[2001:db8::1\]:\d+$`,
		"[2001:db8::1]:443":   `^https://\[2001:db8::1\]:443$`,
	} {
		s, err := openSharing("--listen=127.0.0.1:0", "--external-host="+external)
		require.NoError(t, err, external)
		assert.Regexp(t, want, s.options.Address.URL())
	}
}

func TestOnlyASharedGardenHasLimits(t *testing.T) {
	private, err := openSharing()
	require.NoError(t, err)
	assert.Zero(t, private.options.Limits)

	shared, err := openSharing("--listen=127.0.0.1:0", "--project-storage=big=1Gi", "--project-control-planes=0")
	require.NoError(t, err)
	limits := shared.options.Limits
	assert.Equal(t, []int64{16 << 20, 1 << 30}, []int64{limits.Storage.Of("dev"), limits.Storage.Of("big")})
	assert.NotEmpty(t, limits.NoRoom("shoot--dev--a", nil, 0))
}

func TestBadSharingFlagsNameTheirCause(t *testing.T) {
	wrongKind := filepath.Join(t.TempDir(), "policy.yaml")
	require.NoError(t, os.WriteFile(wrongKind, []byte("{apiVersion: v1, kind: ConfigMap}"), 0o600))
	const listen = "--listen=127.0.0.1:0 "
	for args, want := range map[string]string{
		"--listen=:0":                                "give it with --external-host",
		"--listen=6443":                              "is not HOST:PORT",
		"--external-host=garden.test":                "give --listen too",
		"--node-projects=dev":                        "give --listen too",
		listen + "--external-host=https://a.test":    "neither a DNS name nor an IP address",
		listen + "--external-host=a.test:99999":      "neither a DNS name nor an IP address",
		listen + "--project-storage=16m":             "give a size",
		listen + "--project-storage=Dev=1Mi":         "cannot be the name of a Project",
		listen + "--project-control-planes=-1":       "give a number",
		listen + "--allow-network=example.com":       "is not a range",
		"--audit-policy=" + wrongKind:                "--audit-policy " + wrongKind,
		"--authentication-config=" + wrongKind:       "--authentication-config " + wrongKind,
		"--authentication-config=" + wrongKind + "x": "no such file",
	} {
		_, err := openSharing(strings.Fields(args)...)
		assert.ErrorContains(t, err, want, args)
	}
}

func TestAMisspeltFieldOfAnAuditPolicyIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "policy.yaml")
	open := func(field string) error {
		text := "\ufeffapiVersion: audit.k8s.io/v1\r\nkind: Policy\r\nrules: [{level: None, " + field + ": [ada]}]\r\n"
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		_, err := openSharing("--audit-policy", path)
		return err
	}

	assert.NoError(t, open("users"))
	assert.ErrorContains(t, open("user"), `unknown field "user"`)
}
