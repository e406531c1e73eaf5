package encryption_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/adapters/internal/encryption"
)

func configWith(keys ...string) []byte {
	var providers []string
	for _, name := range keys {
		providers = append(providers, fmt.Sprintf("{secretbox: {keys: [{name: key-%s, secret: eA==}]}}", name))
	}
	return fmt.Appendf(nil, "resources: [{resources: [secrets], providers: [%s]}]", strings.Join(providers, ","))
}

func TestAfterARestoreTheCurrentKeyEncryptsAndTheOthersDecrypt(t *testing.T) {
	joined, err := encryption.ForRestore(configWith("a", "b"), configWith("c"), configWith("b", "d"), []byte("{"))

	require.NoError(t, err)
	names := regexp.MustCompile(`key-\w`).FindAllString(string(joined), -1)
	assert.Equal(t, []string{"key-c", "key-a", "key-b", "key-d"}, names)
}

func TestWithoutARotationARestoreKeepsTheFileAsItIs(t *testing.T) {
	joined, err := encryption.ForRestore(configWith("a"), configWith("a"), nil)

	require.NoError(t, err)
	assert.Equal(t, configWith("a"), joined)
}
