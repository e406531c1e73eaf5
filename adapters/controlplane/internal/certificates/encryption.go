package certificates

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/espalier-project/espalier/adapters/internal/encryption"
	"github.com/espalier-project/espalier/domain/rotation"
)

const encryptionKeyBytes = 32

// rotatedKeyName has a key's rotation.ID. It is a stored format.
const rotatedKeyName = "key-%d"

func newEncryptionKey() string {
	key := make([]byte, encryptionKeyBytes)
	_, _ = rand.Read(key) // It never fails.
	return base64.StdEncoding.EncodeToString(key)
}

// checkEncryptionConfig finds a file that has been cut short, which may well be valid YAML.
// It allows for providers and keys that an operator has added.
func checkEncryptionConfig(text []byte) error {
	var config struct {
		Resources []struct {
			Providers []map[string]struct{ Keys []struct{ Secret []byte } }
		}
	}
	if yaml.Unmarshal(text, &config) != nil {
		return errors.New("it cannot be parsed") // The parser's error might quote the key.
	}
	for _, resource := range config.Resources {
		for _, providers := range resource.Providers {
			for _, provider := range providers {
				for _, key := range provider.Keys {
					if len(key.Secret) == encryptionKeyBytes {
						return nil
					}
				}
			}
		}
	}
	return errors.New("it holds no whole key")
}

// newEncryptionConfig serves kube-apiserver and the garden's API server alike;
// each ignores the resources that it does not store.
func newEncryptionConfig() []byte {
	return fmt.Appendf(nil, `apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
- resources:
  - secrets
  - internalsecrets.core.gardener.cloud
  - controllerdeployments.core.gardener.cloud
  - shootstates.core.gardener.cloud
  providers:
  - secretbox:
      keys:
      - name: key1
        secret: %s
`, newEncryptionKey())
}

// rotateEncryptionKey gives each new key a provider of its own. The first provider encrypts, and all decrypt.
func (f Files) rotateEncryptionKey(change rotation.Change) error {
	if change.EncryptionKey == 0 {
		return nil
	}
	config, err := encryption.Parse(f[EncryptionConfig])
	if err != nil {
		return err
	}
	own, _ := encryption.Parse(newEncryptionConfig())
	if len(config.Resources) != 1 || !slices.Equal(config.Resources[0].Resources, own.Resources[0].Resources) {
		return errors.New("its resources have been edited, and a rotation would leave those that were added unreadable")
	}
	var keys []rotation.Key[json.RawMessage]
	for _, provider := range config.Resources[0].Providers {
		keys = append(keys, rotation.Key[json.RawMessage]{ID: idOfProvider(provider), Material: provider})
	}
	generate := func() (json.RawMessage, error) {
		name := fmt.Sprintf(rotatedKeyName, change.EncryptionKey)
		return fmt.Appendf(nil, `{"secretbox":{"keys":[{"name":%q,"secret":%q}]}}`, name, newEncryptionKey()), nil
	}
	return advance(keys, change.EncryptionKey, change.Stage, generate, func(all []json.RawMessage) (err error) {
		config.Resources[0].Providers = all
		f[EncryptionConfig], err = yaml.Marshal(config)
		return err
	})
}

// idOfProvider is 0 for any provider that no rotation has made.
func idOfProvider(text json.RawMessage) (id rotation.ID) {
	var provider struct {
		Secretbox struct{ Keys []struct{ Name string } }
	}
	if json.Unmarshal(text, &provider) == nil && len(provider.Secretbox.Keys) > 0 {
		_, _ = fmt.Sscanf(provider.Secretbox.Keys[0].Name, rotatedKeyName, &id)
	}
	return id
}
