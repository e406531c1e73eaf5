// Package seedbackup reads the providerConfig of a Seed's spec.backup, for the controllers and the API server alike.
package seedbackup

import (
	"encoding/json"
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
)

type config struct {
	runtime.TypeMeta `json:",inline"`
	URL              string            `json:"url"`
	Retention        map[string]string `json:"retention,omitempty"`
}

// Request returns what a Seed asks for. A providerConfig without a url is that of a provider's extension.
func Request(providerConfig *runtime.RawExtension, annotations map[string]string) seed.Backup {
	var c struct{ URL string }
	if providerConfig != nil {
		_ = json.Unmarshal(providerConfig.Raw, &c) // What does not fit is not ours.
	}
	return seed.Backup{URL: c.URL, Confirmed: object.Truthy(annotations[seed.ConfirmBackup])}
}

// Parse returns the store of a providerConfig that has a url, without its keys.
func Parse(providerConfig *runtime.RawExtension) (backup.Store, error) {
	var c config
	if err := yaml.UnmarshalStrict(providerConfig.Raw, &c); err != nil {
		return backup.Store{}, err
	}
	if !strings.HasPrefix(c.URL, "file:///") && !strings.HasPrefix(c.URL, "s3://") {
		return backup.Store{}, errors.New("its url must begin with file:/// or s3://")
	}
	retention, err := backup.ParseRetention(c.Retention)
	return backup.Store{URL: c.URL, Retention: retention}, err
}
