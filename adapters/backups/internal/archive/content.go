package archive

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"filippo.io/age"
	"github.com/klauspost/compress/zstd"

	"github.com/espalier-project/espalier/domain/backup"
)

// window bounds the memory that compression takes.
const window = 1 << 20

// Entry is one key of a snapshot, or one write.
type Entry struct {
	Key, Value []byte
	// At is when a write was seen. It is zero in a snapshot.
	At time.Time
	// Expires is true for a key with a time to live, such as an Event.
	Deleted, Expires bool
}

// Size is what the entry adds to its object's.
func (e Entry) Size() int64 { return int64(len(e.Key) + len(e.Value)) }

const (
	deletedFlag = 1 << iota
	expiresFlag
)

// entryHeader stands before the key and the value of each entry.
type entryHeader struct {
	Flags                  uint8
	Microseconds           int64
	KeyLength, ValueLength uint32
}

// header is the first line of each object.
type header struct {
	Version int `json:"version"`
	// Name is the object's, with a size of 0. It keeps one object from being passed off as another.
	Name string `json:"name"`
	// Witness sums up the first write of the object's last revision.
	Witness string `json:"witness,omitempty"`
}

func headerName(owner backup.Owner, o backup.Object) string {
	o.Size = 0
	return nameOf(owner, o)
}

// Sealed is an encrypted object that can be uploaded, again and again if need be.
type Sealed struct {
	backup.Object
	owner   backup.Owner
	content io.ReaderAt
	length  int64
}

// Entries calls add for each entry of an object, and returns the first error.
type Entries func(add func(Entry) error) error

// Slice returns the Entries of a slice.
func Slice(entries ...Entry) Entries {
	return func(add func(Entry) error) error {
		for _, e := range entries {
			if err := add(e); err != nil {
				return err
			}
		}
		return nil
	}
}

// Seal encrypts a small object in memory, and sets its Size.
func (a *Archive) Seal(owner backup.Owner, o backup.Object, witness string, entries Entries) (*Sealed, error) {
	var content bytes.Buffer
	size, err := a.encode(&content, header{Name: headerName(owner, o), Witness: witness}, entries)
	o.Size = size
	return &Sealed{Object: o, owner: owner, content: bytes.NewReader(content.Bytes()), length: int64(content.Len())}, err
}

// SealInto is Seal for an object of any size. The file must be empty, and stay open until the upload has ended.
func (a *Archive) SealInto(
	file *os.File, owner backup.Owner, o backup.Object, witness string, entries Entries,
) (*Sealed, error) {
	size, err := a.encode(file, header{Name: headerName(owner, o), Witness: witness}, entries)
	if err != nil {
		return nil, err
	}
	o.Size = size
	length, err := file.Seek(0, io.SeekCurrent)
	return &Sealed{Object: o, owner: owner, content: file, length: length}, err
}

func (a *Archive) encode(to io.Writer, h header, entries Entries) (size int64, err error) {
	encrypted, err := age.Encrypt(to, a.key.Recipient())
	if err != nil {
		return 0, err
	}
	compressed, err := zstd.NewWriter(encrypted,
		zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(window))
	if err != nil {
		return 0, err
	}
	h.Version = formatVersion
	if err := json.NewEncoder(compressed).Encode(h); err != nil {
		return 0, err
	}
	err = entries(func(e Entry) error {
		size += e.Size()
		return writeEntry(compressed, e)
	})
	if err != nil {
		return 0, err
	}
	return size, cmp.Or(compressed.Close(), encrypted.Close())
}

func writeEntry(to io.Writer, e Entry) error {
	h := entryHeader{KeyLength: uint32(len(e.Key)), ValueLength: uint32(len(e.Value))}
	if e.Deleted {
		h.Flags |= deletedFlag
	}
	if e.Expires {
		h.Flags |= expiresFlag
	}
	if !e.At.IsZero() {
		h.Microseconds = e.At.UnixMicro()
	}
	headerErr := binary.Write(to, binary.BigEndian, h)
	_, keyErr := to.Write(e.Key)
	_, valueErr := to.Write(e.Value)
	return cmp.Or(headerErr, keyErr, valueErr)
}

// readEntry returns io.EOF only between two entries.
func readEntry(from io.Reader) (Entry, error) {
	var h entryHeader
	if err := binary.Read(from, binary.BigEndian, &h); err != nil {
		return Entry{}, err
	}
	both := make([]byte, int(h.KeyLength)+int(h.ValueLength))
	if _, err := io.ReadFull(from, both); err != nil {
		return Entry{}, errors.New(err.Error()) // Not wrapped: an io.EOF here must not pass for the end.
	}
	e := Entry{Key: both[:h.KeyLength], Value: both[h.KeyLength:]}
	e.Deleted, e.Expires = h.Flags&deletedFlag != 0, h.Flags&expiresFlag != 0
	if h.Microseconds != 0 {
		e.At = time.UnixMicro(h.Microseconds).UTC()
	}
	return e, nil
}

// Read returns an object's entries. Their error is a backup.UnusableError if the object is missing or damaged, which
// may show only after the last entry.
func (a *Archive) Read(ctx context.Context, owner backup.Owner, o backup.Object) Entries {
	return func(add func(Entry) error) error {
		return a.decode(ctx, owner, o, func(_ header, from io.Reader, damaged func(error) error) error {
			var size int64
			for {
				e, err := readEntry(from)
				switch {
				case errors.Is(err, io.EOF) && size == o.Size:
					return nil
				case errors.Is(err, io.EOF):
					return damaged(errors.New("its size is not the one in its name"))
				case err != nil:
					return damaged(err)
				}
				size += e.Size()
				if err := add(e); err != nil {
					return err
				}
			}
		})
	}
}

// Witness returns what an object was sealed with.
func (a *Archive) Witness(ctx context.Context, owner backup.Owner, o backup.Object) (witness string, err error) {
	err = a.decode(ctx, owner, o, func(h header, _ io.Reader, _ func(error) error) error {
		witness = h.Witness
		return nil
	})
	return witness, err
}

// decode calls use with an object's plain entries. damaged turns a failure to read those into the error to return.
func (a *Archive) decode(
	ctx context.Context, owner backup.Owner, o backup.Object,
	use func(h header, entries io.Reader, damaged func(error) error) error,
) error {
	ctx, cancel := withTimeout(ctx, o.Size)
	defer cancel()
	name := nameOf(owner, o)
	content, err := a.bucket.Get(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return backup.Unusable("the backup has a gap: %s is missing", name)
	}
	if err != nil {
		return a.failed("read", err)
	}
	defer content.Close() //nolint:errcheck // It was only read.
	stored := &transport{ctx: ctx, from: content}
	damaged := func(cause error) error {
		return cmp.Or(a.failed("read", stored.err), backup.Unusable("%s is truncated or altered (%v)", name, cause))
	}
	decrypted, err := age.Decrypt(stored, a.key)
	if _, otherKey := errors.AsType[*age.NoIdentityMatchError](err); otherKey {
		return backup.Unusable("the key is wrong for %s, or that is altered", name)
	}
	if err != nil {
		return damaged(err)
	}
	decompressed, err := zstd.NewReader(decrypted, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer decompressed.Close()
	plain := bufio.NewReader(decompressed)
	h, err := readHeader(plain)
	switch {
	case err != nil:
		return damaged(err)
	case h.Version > formatVersion:
		return backup.Unusable("%s has format %d; use a newer Espalier", name, h.Version)
	case h.Name != headerName(owner, o):
		return damaged(errors.New("it was written as " + h.Name))
	}
	return use(h, plain, damaged)
}

func readHeader(from *bufio.Reader) (h header, err error) {
	line, err := from.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &h)
	}
	return h, err
}

// transport remembers a failure to fetch an object, which says nothing of the object itself.
type transport struct {
	ctx  context.Context
	from io.Reader
	err  error
}

func (t *transport) Read(into []byte) (int, error) {
	n, err := t.from.Read(into)
	if err = cmp.Or(t.ctx.Err(), err); err != nil && err != io.EOF { //nolint:errorlint // Readers return it as it is.
		t.err = err
	}
	return n, err
}
