package tenant

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
)

// Login is a credential for the garden that its admin has issued. It works for as long as the garden stores it.
type Login struct {
	User   string
	Groups []string
	// Digest is the SHA-256 of its secret, so that whoever reads the garden or a backup learns no credential.
	Digest          []byte
	Issued, Expires time.Time
}

// NewLogin returns a Login that works with a secret, which must be random.
func NewLogin(user string, groups []string, secret string, now time.Time, validity time.Duration) (Login, error) {
	digest := sha256.Sum256([]byte(secret))
	login := Login{User: user, Groups: groups, Digest: digest[:], Issued: now, Expires: now.Add(validity)}
	if validity <= 0 {
		return login, errors.New("a credential must be valid for some time")
	}
	return login, login.checkNames()
}

func (l Login) checkNames() error {
	for _, name := range append([]string{l.User}, l.Groups...) {
		unprintable := strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) })
		if name == "" || name != strings.TrimSpace(name) || unprintable {
			return fmt.Errorf("%q cannot be the name of a user or a group", name)
		}
	}
	// The audit log leaves most of what these users do out, or could not tell two of one name apart.
	if strings.HasPrefix(l.User, "system:") || slices.Contains([]string{"admin", "espalier"}, l.User) {
		return fmt.Errorf("the name %q is reserved for the garden's own users", l.User)
	}
	return nil
}

// HasExpired reports whether the login's time is over.
func (l Login) HasExpired(now time.Time) bool { return !now.Before(l.Expires) }

// Accepts reports whether a caller who shows the secret is the login's user.
func (l Login) Accepts(secret string, now time.Time) bool {
	digest := sha256.Sum256([]byte(secret))
	return subtle.ConstantTimeCompare(digest[:], l.Digest) == 1 && !l.HasExpired(now) && l.checkNames() == nil
}
