package backup

import (
	"errors"
	"slices"
)

// Copy identifies one set of a cluster's data. The zero value is the one that a Shoot is created with, and each
// restore or move makes another. Its JSON is a stored format.
type Copy struct {
	// Epoch is higher than that of every copy which existed when this one was made.
	Epoch int `json:"epoch"`
	// Holder tells apart two copies that were made without knowing of each other.
	Holder string `json:"holder"`
}

// Supersedes reports whether the other copy must give way to this one. Of two with one epoch, both must.
func (c Copy) Supersedes(other Copy) bool { return c != other && c.Epoch >= other.Epoch }

// ErrSuperseded is for a copy that may no longer write to a series.
var ErrSuperseded = errors.New("a later or different copy has claimed the backups")

// CheckClaim fails with ErrSuperseded unless the copy may write. claimed is false if it has yet to store its Claim.
func (s Series) CheckClaim(own Copy) (claimed bool, err error) {
	claims := s.ofKind(Claim)
	if slices.ContainsFunc(claims, func(o Object) bool { return o.Supersedes(own) }) {
		return false, ErrSuperseded
	}
	return slices.ContainsFunc(claims, func(o Object) bool { return o.Copy == own }), nil
}

// LastCopy returns the one that has claimed the series last.
func (s Series) LastCopy() Copy { return s.ofKind(Claim).last().Copy }

// NextCopy returns the identity of what is restored from the series, in place of copies that may never have claimed it.
func (s Series) NextCopy(holder string, replaced ...Copy) Copy {
	var last int
	for _, o := range s {
		last = max(last, o.Epoch)
	}
	for _, c := range replaced {
		last = max(last, c.Epoch)
	}
	return Copy{Epoch: last + 1, Holder: holder}
}
