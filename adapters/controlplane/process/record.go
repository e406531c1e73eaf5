package process

import (
	"github.com/espalier-project/espalier/adapters/controlplane/internal/order"
	"github.com/espalier-project/espalier/domain/shoot"
)

// record is a stored format.
type record struct {
	order.Order
	Ports map[shoot.Component]int `json:"ports"`
}

// follow returns the record that takes the control plane towards the spec.
func (r record) follow(spec shoot.ControlPlaneSpec, s store) (_ record, err error) {
	if r.Order, err = r.Follow(spec, s.proven()); err != nil {
		return r, err
	}
	return r, s.checkData()
}
