package archive

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"filippo.io/age"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// key encrypts and decrypts. Its public half is kept out of the store too, because with that anyone could write an
// object that passes for ours.
type key struct{ *age.X25519Identity }

// NewKey returns the text of a new key file.
func NewKey() (string, error) {
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("# The key to Espalier's backups. Without it, they cannot be restored.\n%s\n", identity), nil
}

// parseKey quotes nothing of the text in its error.
func parseKey(text string) (key, error) {
	text, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), text)
	isNoKey := func(word string) bool { return !strings.HasPrefix(word, "AGE-SECRET-KEY-1") }
	words := slices.DeleteFunc(strings.Fields(text), isNoKey)
	if err != nil || len(words) != 1 {
		return key{}, errors.New("a backup key must have exactly one line that begins with AGE-SECRET-KEY-1")
	}
	identity, err := age.ParseX25519Identity(words[0])
	if err != nil {
		return key{}, errors.New("the backup key is damaged: its checksum does not match")
	}
	return key{identity}, nil
}

func (k key) fingerprint() string {
	sum := sha256.Sum256([]byte(k.Recipient().String()))
	return fmt.Sprintf("%x", sum[:8])
}
