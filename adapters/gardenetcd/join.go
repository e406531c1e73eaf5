// Package gardenetcd looks after the etcd that the Helm chart runs for the garden. No controller stands above the
// garden, so each member joins by itself (join.go), and the garden's API servers do the rest (upkeep.go).
package gardenetcd

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/yaml"

	"github.com/espalier-project/espalier/adapters/internal/etcd"
	"github.com/espalier-project/espalier/domain/quorum"
)

const retryInterval = time.Second

// Joiner prepares the start of one of three members.
type Joiner struct {
	// Name is the member's own. Peers are all three, each as NAME=URL, beginning with the one that founds a cluster.
	Name  string
	Peers []string
	// Config is the path of etcd's configuration file without the member's own settings, and Output where it is
	// written with them.
	Config, Output string
	// Cluster leads to any member that is ready.
	Cluster Client
}

// config is the part of etcd's configuration file that a Joiner reads.
type config struct {
	DataDir string       `json:"data-dir"`
	Listen  string       `json:"listen-peer-urls"`
	Peer    peerSecurity `json:"peer-transport-security"`
}

// identity is the part that it adds.
type identity struct {
	Name           string `json:"name"`
	URL            string `json:"initial-advertise-peer-urls"`
	InitialCluster string `json:"initial-cluster"`
	State          string `json:"initial-cluster-state"`
}

// Join returns once etcd can start. For a member with data, that is at once.
func (j Joiner) Join(ctx context.Context, log *slog.Logger) error {
	n, err := j.newcomer()
	if err != nil {
		return err
	}
	shared, err := os.ReadFile(j.Config)
	if err == nil {
		err = yaml.Unmarshal(shared, &n.config)
	}
	if err != nil {
		return fmt.Errorf("reading %s: %w", j.Config, err)
	}
	own := n.identity("existing", n.self) // With data, etcd takes its peers from there.
	files, err := os.ReadDir(filepath.Join(n.config.DataDir, "member", "wal"))
	if err != nil && !errors.Is(err, os.ErrNotExist) { // A member that called itself empty now would be removed.
		return err
	}
	if !slices.ContainsFunc(files, func(f os.DirEntry) bool { return filepath.Ext(f.Name()) == ".wal" }) {
		if own, err = n.await(ctx, log); err != nil {
			return err
		}
	}
	added, err := yaml.Marshal(own)
	if err != nil {
		return err
	}
	return os.WriteFile(j.Output, slices.Concat(shared, []byte("\n"), added), 0o644)
}

// newcomer is a member without data.
type newcomer struct {
	self    etcd.Peer
	peers   []etcd.Peer
	config  config
	cluster etcd.Member
	toPeers *http.Client
}

func (j Joiner) newcomer() (n newcomer, err error) {
	for _, text := range j.Peers {
		name, url, _ := strings.Cut(text, "=")
		n.peers = append(n.peers, etcd.Peer{Name: name, URL: url})
	}
	i := slices.IndexFunc(n.peers, func(p etcd.Peer) bool { return p.Name == j.Name })
	if i < 0 || len(n.peers) != quorum.Size {
		return n, fmt.Errorf("give %d peers, each as NAME=URL, and one of them with the name %q", quorum.Size, j.Name)
	}
	n.self = n.peers[i]
	n.cluster, err = j.Cluster.Member()
	return n, err
}

func (n newcomer) identity(state string, initial ...etcd.Peer) identity {
	return identity{Name: n.self.Name, URL: n.self.URL, InitialCluster: etcd.InitialCluster(initial), State: state}
}

func (n newcomer) await(ctx context.Context, log *slog.Logger) (own identity, err error) {
	stop, err := n.config.announceEmpty()
	if err != nil {
		return own, err
	}
	defer stop()
	if n.toPeers, err = n.config.Peer.client(); err != nil {
		return own, err
	}
	err = wait.PollUntilContextCancel(ctx, retryInterval, true, func(ctx context.Context) (bool, error) {
		var obstacle error
		if own, obstacle = n.step(ctx); obstacle != nil {
			log.Info("This member has no data, and cannot start yet", "member", n.self.Name, "cause", obstacle)
		}
		return own != identity{}, nil
	})
	return own, err
}

// step returns the zero identity until the member may start.
func (n newcomer) step(ctx context.Context) (own identity, err error) {
	facts := quorum.Newcomer{First: n.self == n.peers[0], EmptyPeers: n.emptyPeers(ctx)}
	if quorum.Join(facts) == quorum.Found {
		return n.identity("new", n.self), nil
	}
	err = n.cluster.WithCluster(ctx, func(ctx context.Context, cluster *etcd.Cluster) error {
		if err := cluster.AddressFirst(ctx, n.peers[0]); err != nil {
			return err
		}
		facts.ClusterAnswers, facts.Role, facts.Listed = true, cluster.Role(n.self), len(cluster.Peers())
		switch quorum.Join(facts) {
		case quorum.Remove:
			return cluster.Remove(ctx, n.self)
		case quorum.Invite:
			return cluster.Invite(ctx, n.self)
		case quorum.Start:
			own = n.identity("existing", n.peers...)
			return nil
		}
		return errors.New("the third member has not asked to join yet")
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no cluster answers, and %d of the other members are known to be empty: %w", facts.EmptyPeers, err)
	}
	return own, err
}
