package k8s

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// Attempts are ConfigMaps in a namespace of their own: the Shoot's is created
// and deleted by the very operations that they track.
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

type attempts struct{ *Cluster }

func attemptOf(of object.Meta) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Namespace: attemptsNamespace, Name: "shoot-" + string(of.UID),
		Annotations: map[string]string{shootAnnotation: of.Key.String()},
	}}
}

func (s attempts) Attempt(ctx context.Context, of object.Meta) (shoot.Attempt, error) {
	record := attemptOf(of)
	if err := s.get(ctx, ports.Live, client.ObjectKeyFromObject(record), record); err != nil || record.UID == "" {
		return shoot.Attempt{}, err
	}
	var stored storedAttempt
	if err := json.Unmarshal([]byte(record.Data[attemptKey]), &stored); err != nil {
		return shoot.Attempt{}, fmt.Errorf("ConfigMap %s is damaged; delete it to start a new attempt: %w", keyOf(record), err)
	}
	return shoot.Attempt(stored), nil
}

func (s attempts) Save(ctx context.Context, of object.Meta, attempt shoot.Attempt) error {
	text, err := json.Marshal(storedAttempt(attempt))
	if err != nil {
		return err
	}
	record := attemptOf(of)
	record.Data = map[string]string{attemptKey: string(text)}
	if err := s.live.Update(ctx, record); !apierrors.IsNotFound(err) {
		return err
	}
	return s.createWithNamespace(ctx, record)
}

func (s attempts) Forget(ctx context.Context, of object.Meta) error {
	return client.IgnoreNotFound(s.live.Delete(ctx, attemptOf(of)))
}
