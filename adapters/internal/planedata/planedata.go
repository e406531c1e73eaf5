// Package planedata is what the hosts of control planes offer to package backups: a way to etcd, the keys that go
// with its data, and the replacement of both.
package planedata

import (
	"context"
	"errors"

	"github.com/espalier-project/espalier/adapters/internal/etcd"
	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Description is all that a control plane needs besides etcd's data. Its JSON is part of the format of backups.
type Description struct {
	// CA is the certificate that its clients trust.
	CA string `json:"ca,omitempty"`
	// Identity has the files with its CAs and its key for tokens.
	Identity map[string][]byte `json:"identity,omitempty"`
	// Encryption is the EncryptionConfiguration with which its API servers have written the data.
	Encryption []byte `json:"encryption,omitempty"`
	// ServedAs is the version of Kubernetes that last served the data, or empty if none has.
	ServedAs     string `json:"servedAs,omitempty"`
	ServiceRange string `json:"serviceRange,omitempty"`
	// Ports are those of a control plane that runs as processes. Its users' kubeconfigs name one of them.
	Ports map[shoot.Component]int `json:"ports,omitempty"`
	// Copy is in the names of a backup's objects.
	Copy backup.Copy `json:"-"`
}

// These errors of Describe state a fact about the control plane. Any other means that it could not be read.
var (
	ErrNoKeys = errors.New("there is no control plane with keys")
	// ErrHalfRestored comes with the description that the control plane had before.
	ErrHalfRestored = errors.New(
		"a restore has begun to replace the cluster's data; if it does not go on, ask for `espalier restore` again")
)

// Source is a control plane that can be backed up.
type Source interface {
	// WithEtcd calls use with a way to its running etcd.
	WithEtcd(ctx context.Context, use func(context.Context, etcd.Member) error) error
	// Describe fails with ErrNoKeys if the control plane or its keys are missing.
	Describe(context.Context) (Description, error)
}

// Replacement is the data that a control plane is to get.
type Replacement struct {
	// Description has no Identity for a control plane that is to get a new one.
	Description
	// Database is the path of etcd's file. Replace may move it.
	Database string
}

// Plane is the control plane of a Shoot. It need not exist.
type Plane interface {
	Source
	// Replace stops the control plane or creates it, and leaves it hibernated with the new data. If it is cut short,
	// the control plane either has its old data or does not start.
	Replace(context.Context, shoot.ControlPlaneSpec, Replacement) error
}

// Checker is a Plane whose Replace depends on more than this process.
type Checker interface {
	// CheckReplace fails if Replace would stop the control plane and then be unable to go on. It disturbs nothing.
	CheckReplace(context.Context) error
}

// Host has Shoots' control planes.
type Host interface {
	Data(shoot.ControlPlaneID) Plane
}
