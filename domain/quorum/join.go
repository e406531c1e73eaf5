package quorum

// Newcomer is a member that is about to start on an empty volume, with nobody to manage it.
type Newcomer struct {
	// First is true for the member that a cluster begins with.
	First bool
	// ClusterAnswers is true if a cluster is running. Role is then what its list says of the newcomer, and Listed
	// how many members it has.
	ClusterAnswers bool
	Role           Role
	Listed         int
	// EmptyPeers is how many of the other members have said that their volumes are empty too.
	EmptyPeers int
}

// The actions that only Join returns.
const (
	// Found starts a new, empty cluster.
	Found Action = "Found"
	// Start starts the member, which then copies the data.
	Start Action = "Start"
)

// Join returns what a newcomer does next, or "" if it must wait. A cluster that does not answer may still exist, so
// a new one is founded only if no member has data.
func Join(n Newcomer) Action {
	switch {
	case !n.ClusterAnswers && n.First && n.EmptyPeers == Size-1:
		return Found
	case !n.ClusterAnswers:
		return ""
	case n.Role == Outsider:
		return Invite
	case n.Role == Invited && n.Listed < Size:
		return "" // etcd refuses to start a member whose list of peers has since changed.
	case n.Role == Invited:
		return Start
	}
	// The list still has the member that lost this volume. Starting in its place would forget its votes.
	return Remove
}
