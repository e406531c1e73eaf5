package target

import (
	"bytes"
	"errors"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASmallSecretCannotUnpackWithoutEnd(t *testing.T) {
	var packed bytes.Buffer
	w := brotli.NewWriterLevel(&packed, brotli.BestSpeed)
	_, err := w.Write(make([]byte, maxUnpackedBytes+1))
	require.NoError(t, errors.Join(err, w.Close()))

	_, err = Decode("data.yaml.br", packed.Bytes(), nil)

	assert.EqualError(t, err, "it unpacks to more than 32 MiB")
}
