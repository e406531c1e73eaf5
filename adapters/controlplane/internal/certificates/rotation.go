package certificates

import (
	"cmp"
	"crypto"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"k8s.io/client-go/util/keyutil"

	"github.com/espalier-project/espalier/adapters/internal/pki"
	"github.com/espalier-project/espalier/domain/rotation"
)

// During a rotation, a root's file has several certificates or keys. Kubernetes and etcd accept all, and use the
// first. The PEM header rotationHeader has a key's rotation.ID. This is a stored format.
const rotationHeader = "Rotation"

// Rotated returns a copy of the files whose roots have reached a stage. WithLeaves then issues the leaves for them.
func (f Files) Rotated(clusterName string, change rotation.Change, now time.Time) (Files, error) {
	if err := f.CheckRoots(); err != nil {
		return nil, err
	}
	files := maps.Clone(f)
	for _, name := range authorities {
		newCA := func() (pki.Pair, error) {
			ca, err := pki.NewSuccessor(f[name.Cert()], fmt.Sprint(clusterName, "-", name, "-", change.CAs), now, caValidity)
			return pki.Pair{Cert: ca.Cert, Key: withID(ca.Key, change.CAs)}, err
		}
		err := advance(f.generations(name), change.CAs, change.Stage, newCA, func(all []pki.Pair) error {
			files.put(name, joinPairs(all))
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name.Key(), err)
		}
	}
	if err := files.rotateTokenKey(change); err != nil {
		return nil, fmt.Errorf("%s: %w", ServiceAccountKey, err)
	}
	if err := files.rotateEncryptionKey(change); err != nil {
		return nil, fmt.Errorf("%s: %w", EncryptionConfig, err)
	}
	return files, nil
}

// advance calls store only if the keys change, so that any other file stays as it is to the byte.
func advance[M any](
	keys []rotation.Key[M], id rotation.ID, stage rotation.Stage, generate func() (M, error), store func([]M) error,
) error {
	next, err := rotation.Advance(keys, id, stage, generate)
	sameID := func(a, b rotation.Key[M]) bool { return a.ID == b.ID }
	if err != nil || slices.EqualFunc(next, keys, sameID) {
		return err
	}
	var all []M
	for _, key := range next {
		all = append(all, key.Material)
	}
	return store(all)
}

func (f Files) rotateTokenKey(change rotation.Change) error {
	generate := func() ([]byte, error) {
		key, err := keyutil.MakeEllipticPrivateKeyPEM()
		return withID(key, change.ServiceAccountKey), err
	}
	return advance(pemKeys(f[ServiceAccountKey]), change.ServiceAccountKey, change.Stage, generate,
		func(all [][]byte) error {
			f[ServiceAccountKey] = slices.Concat(all...)
			return nil
		})
}

// pemKeys splits a file into its blocks.
func pemKeys(text []byte) (keys []rotation.Key[[]byte]) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		id, _ := strconv.ParseInt(block.Headers[rotationHeader], 10, 64) // A cluster's first keys have no header.
		keys = append(keys, rotation.Key[[]byte]{ID: rotation.ID(id), Material: pem.EncodeToMemory(block)})
	}
	return keys
}

// withID sets the header of the file's first block, or removes it for ID 0. It drops the other blocks.
func withID(key []byte, id rotation.ID) []byte {
	block, _ := pem.Decode(key)
	if block == nil {
		return nil
	}
	delete(block.Headers, rotationHeader)
	if id != 0 {
		block.Headers[rotationHeader] = fmt.Sprint(id)
	}
	return pem.EncodeToMemory(block)
}

// generations returns a CA's certificates, each with its key. One that an operator has added may have none.
func (f Files) generations(name Pair) (all []rotation.Key[pki.Pair]) {
	keys := pemKeys(f[name.Key()])
	for _, cert := range pemKeys(f[name.Cert()]) {
		generation := rotation.Key[pki.Pair]{Material: pki.Pair{Cert: cert.Material}}
		for _, key := range keys {
			if _, err := (pki.Pair{Cert: cert.Material, Key: key.Material}).Parse(); err == nil {
				generation.ID, generation.Material.Key = key.ID, key.Material
			}
		}
		all = append(all, generation)
	}
	return all
}

func joinPairs(all []pki.Pair) (joined pki.Pair) {
	for _, pair := range all {
		joined.Cert, joined.Key = append(joined.Cert, pair.Cert...), append(joined.Key, pair.Key...)
	}
	return joined
}

// Signer returns the generation of a CA that is in use, in the form that any program can read.
func (f Files) Signer(name Pair) pki.Pair {
	return pki.Pair{Cert: withID(f[name.Cert()], 0), Key: withID(f[name.Key()], 0)}
}

// oldest returns the generation of a CA that every client trusts.
func (f Files) oldest(name Pair) pki.Pair {
	if len(pemKeys(f[name.Key()])) == 1 {
		return f.Signer(name)
	}
	usable := slices.DeleteFunc(f.generations(name), func(g rotation.Key[pki.Pair]) bool { return g.Material.Key == nil })
	return slices.MinFunc(usable, func(a, b rotation.Key[pki.Pair]) int { return cmp.Compare(a.ID, b.ID) }).Material
}

// LastRotation returns the ID of the newest CAs, and whether older ones are still accepted.
func (f Files) LastRotation() (id rotation.ID, open bool) {
	keys := pemKeys(f[ClusterCA.Key()])
	for _, key := range keys {
		id = max(id, key.ID)
	}
	return id, id != 0 && len(keys) > 1
}

// NewTokenKey returns shoot.Access.NewTokenKey. Kubernetes names a key after the hash of its public half.
func (f Files) NewTokenKey() string {
	keys := pemKeys(f[ServiceAccountKey])
	if len(keys) < 2 || keys[0].ID <= keys[1].ID {
		return ""
	}
	private, _ := keyutil.ParsePrivateKeyPEM(keys[0].Material) // CheckRoots reports a damaged one.
	signer, parsed := private.(crypto.Signer)
	if !parsed {
		return ""
	}
	public, _ := x509.MarshalPKIXPublicKey(signer.Public()) // It takes every kind of key that has been parsed.
	sum := sha256.Sum256(public)
	return base64.RawURLEncoding.EncodeToString(sum[:])
}
