// Package encryption reads and joins kube-apiserver's EncryptionConfigurations.
package encryption

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"sigs.k8s.io/yaml"
)

// Config is an EncryptionConfiguration.
type Config struct {
	APIVersion string  `json:"apiVersion"`
	Kind       string  `json:"kind"`
	Resources  []Entry `json:"resources"`
}

// Entry has the providers of some resources. The first one encrypts, and each is tried in order to decrypt.
type Entry struct {
	Resources []string          `json:"resources"`
	Providers []json.RawMessage `json:"providers"`
}

// Parse fails for a file without a provider.
func Parse(text []byte) (config Config, err error) {
	if yaml.Unmarshal(text, &config) != nil || len(config.Resources) == 0 || len(config.Resources[0].Providers) == 0 {
		return config, errors.New("it cannot be parsed") // The parser's error might quote a key.
	}
	return config, nil
}

// ForRestore returns the configuration for data that were written with ofData. The key of current encrypts from now
// on. All others, also those of further configurations, only decrypt. One that cannot be read adds no key.
func ForRestore(ofData, current []byte, further ...[]byte) ([]byte, error) {
	config, err := Parse(ofData)
	if err != nil {
		return nil, err
	}
	changed := false
	for i, entry := range config.Resources {
		var joined []json.RawMessage
		for _, provider := range slices.Concat(providersOf(current), entry.Providers, providersOf(further...)) {
			if !slices.ContainsFunc(joined, func(known json.RawMessage) bool { return same(known, provider) }) {
				joined = append(joined, provider)
			}
		}
		changed = changed || !slices.EqualFunc(joined, entry.Providers, same)
		config.Resources[i].Providers = joined
	}
	if !changed {
		return ofData, nil
	}
	return yaml.Marshal(config)
}

// same can compare the text, because Parse has sorted each object's keys.
func same(a, b json.RawMessage) bool { return bytes.Equal(a, b) }

func providersOf(texts ...[]byte) (providers []json.RawMessage) {
	for _, text := range texts {
		if config, err := Parse(text); err == nil {
			providers = append(providers, config.Resources[0].Providers...)
		}
	}
	return providers
}
