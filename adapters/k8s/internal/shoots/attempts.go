package shoots

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// Attempts are ConfigMaps in a namespace of their own. The Shoot's namespace would not do: it is created and deleted
// by the very operations that attempts track.
const (
	attemptsNamespace = "espalier-attempts"
	attemptKey        = "attempt.json"
)

// storedAttempt is a stored format.
type storedAttempt struct {
	Generation int64            `json:"generation"`
	Started    time.Time        `json:"started"`
	Number     int              `json:"number"`
	Done       []shoot.StepName `json:"done,omitempty"`
	Advanced   time.Time        `json:"advanced,omitzero"`

	FailedStart string `json:"failedStart,omitempty"`
}

// NewAttempts returns the Attempts port of a Seed's cluster.
func NewAttempts(c *kube.Cluster) ports.Attempts { return attemptPort{c} }

type attemptPort struct{ cluster *kube.Cluster }

func attemptRecord(of object.Meta) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Namespace:   attemptsNamespace,
		Name:        "shoot-" + string(of.UID),
		Annotations: map[string]string{seeds.ShootAnnotation: of.Key.String()},
	}}
}

func (p attemptPort) Attempt(ctx context.Context, of object.Meta) (shoot.Attempt, error) {
	record := attemptRecord(of)
	key := client.ObjectKeyFromObject(record)
	if err := p.cluster.Get(ctx, ports.Live, key, record); err != nil || record.UID == "" {
		return shoot.Attempt{}, err
	}
	var stored storedAttempt
	if err := json.Unmarshal([]byte(record.Data[attemptKey]), &stored); err != nil {
		return shoot.Attempt{}, fmt.Errorf("ConfigMap %s is damaged; delete it to start a new attempt: %w", key, err)
	}
	return shoot.Attempt(stored), nil
}

func (p attemptPort) Save(ctx context.Context, of object.Meta, attempt shoot.Attempt) error {
	text, err := json.Marshal(storedAttempt(attempt))
	if err != nil {
		return err
	}
	record := attemptRecord(of)
	record.Data = map[string]string{attemptKey: string(text)}
	if err := p.cluster.Live.Update(ctx, record); !apierrors.IsNotFound(err) {
		return err
	}
	return p.cluster.CreateWithNamespace(ctx, record)
}

func (p attemptPort) Forget(ctx context.Context, of object.Meta) error {
	return client.IgnoreNotFound(p.cluster.Live.Delete(ctx, attemptRecord(of)))
}
