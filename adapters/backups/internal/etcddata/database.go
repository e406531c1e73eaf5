package etcddata

import (
	"cmp"
	"encoding/binary"
	"time"

	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/espalier-project/espalier/adapters/backups/internal/archive"
)

// These names, and the encodings below, are those of etcd's own file since its version 3.0.
var (
	keyBucket, leaseBucket, metaBucket = []byte("key"), []byte("lease"), []byte("meta")

	compactionMarks = [][]byte{[]byte("scheduledCompactRev"), []byte("finishedCompactRev")}
)

const (
	// transactionSize bounds the memory that writing the file takes.
	transactionSize = 4 << 20

	// All keys that expire get one lease, with the time to live of an Event.
	leaseID  = 1
	leaseTTL = time.Hour
)

// WriteDatabase makes etcd's file member/snap/db. An etcd that finds nothing but this file starts a new cluster with
// its keys.
//
// Each key gets a revision of its own from firstRevision on, and all are marked as compacted. As etcd's guide to
// disaster recovery asks, a client that has kept running thus sees no revision go back, and has to list again.
func WriteDatabase(path string, firstRevision int64, entries archive.Entries) (err error) {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{NoSync: true, NoGrowSync: true, NoFreelistSync: true})
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, db.Close()) }()
	w := databaseWriter{db: db, revision: firstRevision}
	if err := cmp.Or(entries(w.add), w.commit(), w.committing.Wait()); err != nil {
		return err
	}
	if err := db.Update(w.finish); err != nil {
		return err
	}
	return db.Sync()
}

type databaseWriter struct {
	db *bbolt.DB
	// revision is the next one.
	revision    int64
	pending     []*mvccpb.KeyValue
	pendingSize int64
	// committing writes one transaction while the entries of the next are read.
	committing errgroup.Group
}

func (w *databaseWriter) add(e archive.Entry) error {
	kv := &mvccpb.KeyValue{Key: e.Key, Value: e.Value, CreateRevision: w.revision, ModRevision: w.revision, Version: 1}
	if e.Expires {
		kv.Lease = leaseID
	}
	w.revision++
	w.pending = append(w.pending, kv)
	w.pendingSize += e.Size()
	if w.pendingSize < transactionSize {
		return nil
	}
	return w.commit()
}

func (w *databaseWriter) commit() error {
	pending := w.pending
	w.pending, w.pendingSize = nil, 0
	if err := w.committing.Wait(); err != nil {
		return err
	}
	w.committing.Go(func() error { return w.write(pending) })
	return nil
}

func (w *databaseWriter) write(pending []*mvccpb.KeyValue) error {
	return w.db.Update(func(tx *bbolt.Tx) error {
		keys, err := tx.CreateBucketIfNotExists(keyBucket)
		if err != nil {
			return err
		}
		keys.FillPercent = 1 // The revisions only grow, so nothing is ever inserted between them.
		for _, kv := range pending {
			value, err := proto.Marshal(kv)
			if err == nil {
				err = keys.Put(encodeRevision(kv.ModRevision), value)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (w *databaseWriter) finish(tx *bbolt.Tx) error {
	meta, metaErr := tx.CreateBucket(metaBucket)
	leases, leaseErr := tx.CreateBucket(leaseBucket)
	if err := cmp.Or(metaErr, leaseErr); err != nil {
		return err
	}
	for _, mark := range compactionMarks {
		if err := meta.Put(mark, encodeRevision(w.revision)); err != nil {
			return err
		}
	}
	return leases.Put(binary.BigEndian.AppendUint64(nil, leaseID), encodeLease())
}

// encodeRevision gives the main revision, an underscore, and the position 0 within its transaction.
func encodeRevision(revision int64) []byte {
	main := binary.BigEndian.AppendUint64(nil, uint64(revision))
	return binary.BigEndian.AppendUint64(append(main, '_'), 0)
}

// encodeLease writes the message leasepb.Lease by hand, because its package is part of etcd's server.
func encodeLease() []byte {
	const idField, ttlField = 1, 2
	message := protowire.AppendTag(nil, idField, protowire.VarintType)
	message = protowire.AppendVarint(message, leaseID)
	message = protowire.AppendTag(message, ttlField, protowire.VarintType)
	return protowire.AppendVarint(message, uint64(leaseTTL.Seconds()))
}
