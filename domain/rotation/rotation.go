// Package rotation holds the rules for replacing a cluster's CAs, its ServiceAccount key and its encryption key.
//
//   - rotation.go: the phases, and which operation may follow which ([Status.After]).
//   - keys.go: the stages through which a new key replaces the old ones ([Advance]).
//   - garden.go: the two phases for a garden's own credentials ([ForGarden]).
//
// domain/shoot/flow_rotation.go has the steps that carry a Shoot's rotation out.
package rotation

import (
	"fmt"
	"slices"
	"time"
)

// Phase says how far a rotation is. It is empty for credentials that have never been rotated.
type Phase string

// The phases, in their order. The encryption key goes from Preparing straight to Completed.
const (
	Preparing  Phase = "Preparing"
	Prepared   Phase = "Prepared"
	Completing Phase = "Completing"
	Completed  Phase = "Completed"
)

// Progress is the latest rotation of one kind of credentials. Each time is when one last entered that phase.
type Progress struct {
	Phase                                      Phase
	Preparing, Prepared, Completing, Completed time.Time
}

// Status is a Shoot's status.credentials.rotation.
type Status struct{ CAs, ServiceAccountKey, EncryptionKey Progress }

// Operation is an item of the annotation gardener.cloud/operation that asks for a rotation.
type Operation string

// The operations.
const (
	StartAll                  Operation = "rotate-credentials-start"
	CompleteAll               Operation = "rotate-credentials-complete"
	StartCAs                  Operation = "rotate-ca-start"
	CompleteCAs               Operation = "rotate-ca-complete"
	StartServiceAccountKey    Operation = "rotate-serviceaccount-key-start"
	CompleteServiceAccountKey Operation = "rotate-serviceaccount-key-complete"
	RotateEncryptionKey       Operation = "rotate-etcd-encryption-key"
)

// Operations returns every Operation.
func Operations() []Operation {
	return []Operation{
		StartAll, CompleteAll, StartCAs, CompleteCAs, StartServiceAccountKey, CompleteServiceAccountKey, RotateEncryptionKey,
	}
}

// part is one kind of credentials in a Status.
type part struct {
	name     string
	progress *Progress
}

// After returns the status once an operation has been accepted. It fails if that does not fit the present phases.
func (s Status) After(op Operation, now time.Time) (Status, error) {
	cas := part{"the CAs", &s.CAs}
	tokens := part{"the ServiceAccount key", &s.ServiceAccountKey}
	encryption := part{"the encryption key", &s.EncryptionKey}
	starts := map[Operation][]part{
		StartAll:               {cas, tokens, encryption},
		StartCAs:               {cas},
		StartServiceAccountKey: {tokens},
		RotateEncryptionKey:    {encryption},
	}
	completes := map[Operation][]part{
		CompleteAll:               {cas, tokens},
		CompleteCAs:               {cas},
		CompleteServiceAccountKey: {tokens},
	}
	for _, p := range starts[op] {
		if err := p.start(now); err != nil {
			return Status{}, err
		}
	}
	for _, p := range completes[op] {
		if err := p.complete(now); err != nil {
			return Status{}, err
		}
	}
	return s, nil
}

func (p part) start(now time.Time) error {
	if phase := p.progress.Phase; phase != "" && phase != Completed {
		return fmt.Errorf("the last rotation of %s is %s, and must be Completed first", p.name, phase)
	}
	// The time is the new key's ID, which must rise even if the clock has been set back.
	if earliest := p.progress.Preparing.Add(time.Second); now.Before(earliest) {
		now = earliest
	}
	p.progress.Phase, p.progress.Preparing = Preparing, now
	return nil
}

func (p part) complete(now time.Time) error {
	switch phase := p.progress.Phase; phase {
	case Prepared:
		p.progress.Phase, p.progress.Completing = Completing, now
		return nil
	case "", Completed:
		return fmt.Errorf("no rotation of %s has been started", p.name)
	default:
		return fmt.Errorf("the rotation of %s is %s, and can be completed only while it is Prepared", p.name, phase)
	}
}

// Succeeded returns the status once an operation has carried out all that its phases ask for.
func (s Status) Succeeded(now time.Time) Status {
	if key := &s.EncryptionKey; key.Phase == Preparing {
		key.Phase, key.Prepared, key.Completing = Completing, now, now
	}
	for _, p := range []*Progress{&s.CAs, &s.ServiceAccountKey, &s.EncryptionKey} {
		switch p.Phase {
		case Preparing:
			p.Phase, p.Prepared = Prepared, now
		case Completing:
			p.Phase, p.Completed = Completed, now
		}
	}
	return s
}

// WithoutCompletion returns the status in which a start may take the place of a completion that keeps failing.
func (s Status) WithoutCompletion(op Operation) Status {
	if s.CAs.Phase == Completing && (op == StartAll || op == StartCAs) {
		s.CAs.Phase = Completed
	}
	if s.ServiceAccountKey.Phase == Completing && (op == StartAll || op == StartServiceAccountKey) {
		s.ServiceAccountKey.Phase = Completed
	}
	return s
}

// Change returns what an operation does at a stage. It is empty if the phases ask for nothing there. A completion
// makes no key: if the start's key has been lost, no user has been given another, and all would be locked out.
func (s Status) Change(stage Stage) Change {
	phases := map[Stage][]Phase{Trust: {Preparing}, Use: {Preparing, Completing}, Retire: {Completing}}[stage]
	return Change{
		Stage:             stage,
		CAs:               s.CAs.idIn(phases...),
		ServiceAccountKey: s.ServiceAccountKey.idIn(phases...),
		EncryptionKey:     s.EncryptionKey.idIn(Preparing),
	}
}

// Retired returns the rotations of the CAs and the ServiceAccount key that have removed the old keys, or are doing so.
func (s Status) Retired() Change {
	return Change{
		Stage:             Retire,
		CAs:               s.CAs.idIn(Completing, Completed),
		ServiceAccountKey: s.ServiceAccountKey.idIn(Completing, Completed),
	}
}

func (p Progress) idIn(phases ...Phase) ID {
	if !slices.Contains(phases, p.Phase) {
		return 0
	}
	return p.ID()
}

// ID returns the ID of the key that the rotation makes, or 0 if there has been no rotation.
func (p Progress) ID() ID {
	if p.Preparing.IsZero() {
		return 0
	}
	return ID(p.Preparing.Unix())
}
