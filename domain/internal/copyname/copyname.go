// Package copyname has the names under which extensions look for the copies of a Shoot's spec.resources on its Seed.
package copyname

// A copy has ReferencePrefix before the name of its original.
// That of a WorkloadIdentity has IdentityPrefix before both.
const (
	ReferencePrefix = "ref-"
	IdentityPrefix  = "workload-identity-"
)
