package etcd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/espalier-project/espalier/domain/quorum"
)

// Peer is a member as the other members know it.
type Peer struct{ Name, URL string }

// InitialCluster returns the value of etcd's setting of that name.
func InitialCluster(peers []Peer) string {
	var items []string
	for _, peer := range peers {
		items = append(items, peer.Name+"="+peer.URL)
	}
	return strings.Join(items, ",")
}

// Cluster is etcd's list of its members. It is valid only within WithCluster.
type Cluster struct {
	client  *clientv3.Client
	members []*etcdserverpb.Member
}

// WithCluster reads the list through the member, which must have a quorum, and calls use with it.
func (m Member) WithCluster(ctx context.Context, use func(context.Context, *Cluster) error) error {
	return m.WithClient(ctx, func(client *clientv3.Client) error {
		ctx, cancel := context.WithTimeout(ctx, membershipTimeout)
		defer cancel()
		list, err := client.MemberList(ctx)
		if err != nil {
			return fmt.Errorf("listing etcd's members: %w", err)
		}
		return use(ctx, &Cluster{client: client, members: list.Members})
	})
}

// Check fails unless the member answers, which a learner does too.
func (m Member) Check(ctx context.Context) error {
	return m.WithClient(ctx, func(client *clientv3.Client) error {
		_, err := etcdserverpb.NewMaintenanceClient(client.ActiveConnection()).Status(ctx, &etcdserverpb.StatusRequest{})
		return err
	})
}

// LiveRole is Role, except that it calls check to find out whether a learner is Silent.
func (c *Cluster) LiveRole(ctx context.Context, peer Peer, check func(context.Context) error) quorum.Role {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	role := c.Role(peer)
	if role == quorum.Learner && check(ctx) != nil {
		return quorum.Silent
	}
	return role
}

// find returns nil for a peer that is not listed. The getters of that member then give zero values.
func (c *Cluster) find(peer Peer) *etcdserverpb.Member {
	for _, m := range c.members {
		if slices.Contains(m.PeerURLs, peer.URL) {
			return m
		}
	}
	return nil
}

// Role returns what the list says of a peer.
func (c *Cluster) Role(peer Peer) quorum.Role {
	switch m := c.find(peer); {
	case m == nil:
		return quorum.Outsider
	case !m.IsLearner:
		return quorum.Voter
	case m.Name == "": // A member publishes its name when it has started.
		return quorum.Invited
	}
	return quorum.Learner
}

// Peers returns all that are listed. One that has never started has no name.
func (c *Cluster) Peers() (peers []Peer) {
	for _, m := range c.members {
		peers = append(peers, Peer{Name: m.Name, URL: m.PeerURLs[0]})
	}
	return peers
}

// AddressFirst gives the only member of a cluster the URL of its first peer. Such a member was made with etcd's
// default, at which no other could reach it.
func (c *Cluster) AddressFirst(ctx context.Context, first Peer) error {
	if len(c.members) != 1 || !slices.Equal(c.members[0].PeerURLs, []string{defaultPeerURL}) {
		return nil
	}
	updated, err := c.client.MemberUpdate(ctx, c.members[0].ID, []string{first.URL})
	if err == nil {
		c.members = updated.Members
	}
	return err
}

// Invite adds a peer as a learner.
func (c *Cluster) Invite(ctx context.Context, peer Peer) error {
	if err := c.dropStartOfLog(ctx); err != nil {
		return err
	}
	_, err := c.client.MemberAddAsLearner(ctx, []string{peer.URL})
	return err
}

// dropStartOfLog makes sure that a new member of a restored cluster gets the leader's database. Restored keys are in
// no entry of the raft log, so a member that could replay that from its start would end up without them. etcd drops
// the start of its log once it has applied 100 entries.
func (c *Cluster) dropStartOfLog(ctx context.Context) error {
	const enoughEntries = 200
	maintenance := etcdserverpb.NewMaintenanceClient(c.client.ActiveConnection())
	status, err := maintenance.Status(ctx, &etcdserverpb.StatusRequest{})
	if err != nil {
		return err
	}
	if isRestored := uint64(status.Header.Revision) > status.RaftAppliedIndex; !isRestored {
		return nil
	}
	if strings.HasPrefix(status.Version, "3.4.") || strings.HasPrefix(status.Version, "3.5.") { // They keep all of it.
		return fmt.Errorf("a restored etcd needs version 3.6 or later to get further members, and has %s", status.Version)
	}
	for range enoughEntries - min(status.RaftAppliedIndex, enoughEntries) {
		if _, err := c.client.Delete(ctx, "espalier-absent-key"); err != nil {
			return err
		}
	}
	return nil
}

// Remove takes a peer off the list.
func (c *Cluster) Remove(ctx context.Context, peer Peer) error {
	_, err := c.client.MemberRemove(ctx, c.find(peer).GetID())
	return err
}

// Promote makes a learner a voter.
func (c *Cluster) Promote(ctx context.Context, peer Peer) error {
	_, err := c.client.MemberPromote(ctx, c.find(peer).GetID())
	return err
}

// IsTooEarly is true for etcd's refusal of a change that it accepts once its members have caught up.
func IsTooEarly(err error) bool {
	refusals := []error{rpctypes.ErrMemberLearnerNotReady, rpctypes.ErrUnhealthy, rpctypes.ErrTooManyLearners}
	return slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, rpctypes.Error(refusal)) })
}
