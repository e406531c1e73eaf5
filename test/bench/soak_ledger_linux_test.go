package bench

import (
	"context"
	"strconv"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
)

// ledger is a counter in an object.
type ledger struct {
	c     harness.Cluster
	o     client.Object
	acked int
}

// newLedgers returns one in the garden's cluster, one in the garden's API, and one in a Shoot that stays.
func (s *soak) newLedgers() []*ledger {
	t := s.t
	keeper := harness.MinimalShoot(*s.ReadyProject(t).Spec.Namespace, "keeper")
	s.MustCreate(t, keeper)
	s.AwaitHealthy(t, keeper)
	inside := s.ShootCluster(t, keeper.Namespace+"/keeper", "--expiration", "24h")
	ledgers := []*ledger{
		{c: s.Cluster, o: &corev1.ConfigMap{ObjectMeta: harness.In("garden", "ledger")}},
		{c: s.Cluster, o: &gardenv1beta1.InternalSecret{ObjectMeta: harness.In("garden", "ledger")}},
		{c: inside, o: &corev1.Secret{ObjectMeta: harness.In("default", "ledger")}},
	}
	for _, l := range ledgers {
		l.c.MustCreate(t, l.o)
	}
	return ledgers
}

func (l *ledger) write(s *soak) error {
	ctx, cancel := context.WithTimeout(s.t.Context(), 5*time.Second)
	defer cancel()
	err := l.c.Get(ctx, client.ObjectKeyFromObject(l.o), l.o)
	stored, _ := strconv.Atoi(l.o.GetLabels()["count"])
	lost := apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err)
	if lost || err == nil && stored < l.acked {
		s.t.Errorf("%T had acknowledged %d writes, and has %d (%v)", l.o, l.acked, stored, err)
	}
	l.o.SetLabels(map[string]string{"count": strconv.Itoa(l.acked + 1)})
	if err == nil {
		err = l.c.Update(ctx, l.o)
	}
	if err == nil {
		l.acked++
		s.count("acknowledged writes")
	}
	return err
}
