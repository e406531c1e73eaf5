package gardenetcd

import (
	"context"
	"log/slog"
	"net/url"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/espalier-project/espalier/adapters/internal/etcd"
	"github.com/espalier-project/espalier/domain/quorum"
)

const (
	promotionInterval   = 5 * time.Second
	maintenanceInterval = 15 * time.Second
	// Jitter keeps the replicas of the API server from defragmenting two members at once, time after time.
	jitter = 1.0
)

// Client says how to reach etcd. All but the URL are paths of files.
type Client struct{ URL, CAFile, CertFile, KeyFile string }

// Member reads the files.
func (c Client) Member() (etcd.Member, error) {
	config, err := clientTLS(c.CAFile, c.CertFile, c.KeyFile)
	return etcd.Member{URL: c.URL, TLS: config}, err
}

// Maintain promotes new members, defragments, and makes a full etcd writable again, until the context ends. Each
// round connects anew, so behind a Service every member gets its turn.
func (c Client) Maintain(ctx context.Context, log *slog.Logger) {
	var running sync.WaitGroup
	repeat := func(interval time.Duration, round func(context.Context, etcd.Member) error) {
		running.Go(func() {
			wait.JitterUntilWithContext(ctx, func(ctx context.Context) {
				limited, cancel := context.WithTimeout(ctx, etcd.MaintenanceTimeout)
				defer cancel()
				m, err := c.Member()
				if err == nil {
					err = round(limited, m)
				}
				if err != nil && ctx.Err() == nil && !etcd.IsTooEarly(err) {
					log.Error("Could not maintain etcd", "error", err)
				}
			}, interval, jitter, true)
		})
	}
	repeat(promotionInterval, promoteLearner)
	repeat(maintenanceInterval, func(ctx context.Context, m etcd.Member) error {
		freed, err := m.Maintain(ctx)
		if freed > 0 {
			log.Info("Defragmented etcd", "freedBytes", freed)
		}
		return err
	})
	running.Wait()
}

func promoteLearner(ctx context.Context, m etcd.Member) error {
	return m.WithCluster(ctx, func(ctx context.Context, cluster *etcd.Cluster) error {
		var roles []quorum.Role
		for _, peer := range cluster.Peers() {
			address, err := url.Parse(peer.URL)
			if err != nil {
				return err
			}
			own := etcd.Member{URL: m.URL, TLS: m.TLS, Host: address.Hostname()}
			roles = append(roles, cluster.LiveRole(ctx, peer, own.Check))
		}
		if i := slices.Index(roles, quorum.Learner); i >= 0 && quorum.MayPromote(roles) {
			return cluster.Promote(ctx, cluster.Peers()[i])
		}
		return nil
	})
}
