package shoot

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

// These annotations are about hibernation for lack of use.
const (
	// SleepAfterAnnotation is a user's. It has Hibernation.SleepAfter, such as "30m".
	SleepAfterAnnotation = "espalier.dev/sleep-after"
	// AsleepSinceAnnotation has Hibernation.AsleepSince. It is written together with the hibernation itself.
	AsleepSinceAnnotation = "espalier.dev/asleep-since"
)

// A Shoot that may not sleep yet is polled, because no watch tells DecideSleep that an operation has ended.
const recheckBusy = 10 * time.Second

// ParseSleepAfter reads the value of SleepAfterAnnotation.
func ParseSleepAfter(text string) (time.Duration, error) {
	after, err := time.ParseDuration(text)
	if err != nil || after < time.Second {
		return 0, errors.New("must be a time such as 30m or 48h: at least 1s, and in no larger unit than h")
	}
	return after, nil
}

// WakesOnRequest is true for a Shoot that has been hibernated for lack of use, and not by a person or a schedule.
func (h Hibernation) WakesOnRequest() bool { return h.Enabled && !h.AsleepSince.IsZero() }

// APIRequest is a request to a Shoot's API server, with credentials that have been accepted.
type APIRequest struct {
	User, Path string
	// FromPod is true for a token that is bound to a pod of the cluster.
	FromPod bool
}

// IsUse is true for a request that keeps a Shoot awake, or wakes it. Those of its own parts and of probes do not.
func (r APIRequest) IsUse() bool {
	first, _, _ := strings.Cut(strings.TrimPrefix(r.Path, "/"), "/")
	if r.FromPod || slices.Contains([]string{"healthz", "livez", "readyz", "metrics"}, first) {
		return false
	}
	if account, isAccount := strings.CutPrefix(r.User, "system:serviceaccount:"); isAccount {
		return !strings.HasPrefix(account, "kube-system:")
	}
	isExtension := strings.HasPrefix(r.User, "gardener.cloud:system:")
	return !isExtension && !strings.HasPrefix(r.User, "system:") && r.User != "espalier"
}

// DecideSleep hibernates a Shoot that has not been used for its SleepAfter, and wakes one that has been used since.
// lastUse is zero if it is not known. It must be read after now, so that no request falls between the two.
func DecideSleep(s Shoot, lastUse, now time.Time) Decision {
	h := s.Hibernation
	switch {
	case !s.Exists() || s.Terminating:
		return object.Because[Change](object.Gone, "The Shoot is being deleted.")
	case h.WakesOnRequest() && lastUse.After(h.AsleepSince):
		return s.setSleep(WokenUp, "Waking the cluster up for a request.", time.Time{})
	case h.Enabled || h.SleepAfter == 0:
		return object.Because[Change](NothingDue, "It is hibernated already, or does not sleep when idle.")
	}
	if obstacle := s.ObstacleToSleep(); obstacle != "" || lastUse.IsZero() {
		d := object.Because[Change](Blocked, cmp.Or(obstacle, "its last use is not known"))
		d.Again = min(h.SleepAfter, recheckBusy)
		return d
	}
	idleSince := slices.MaxFunc([]time.Time{lastUse, h.Settled}, time.Time.Compare)
	due := slices.MaxFunc([]time.Time{idleSince.Add(h.SleepAfter), s.Upgrade.AwakeUntil}, time.Time.Compare)
	if now.Before(due) {
		d := object.Because[Change](NothingDue, "It has been used or upgraded lately.")
		d.Again = due.Sub(now)
		return d
	}
	return s.setSleep(Hibernated, fmt.Sprintf("Hibernating the cluster, which has been idle for %v.", h.SleepAfter), now)
}

// ObstacleToSleep returns a clause that says why the Shoot stays awake however idle it is, or "".
func (s Shoot) ObstacleToSleep() string {
	switch err := s.Health.CheckHibernation(); {
	case s.UseAsSeed != "":
		return "it is annotated to be a Seed"
	case s.Ignored:
		return "it is annotated to be ignored"
	case s.Status.ObservedGeneration != s.Generation || s.Status.Operation.State != Succeeded:
		return "its operation has not succeeded"
	case s.ReadsBackupRecord():
		return "it is being moved or restored"
	case err != nil:
		return err.Error()
	}
	return ""
}

// setSleep wakes the Shoot if since is zero.
func (s Shoot) setSleep(reason object.Reason, message string, since time.Time) Decision {
	d := object.Because[Change](reason, message)
	d.Changes = []Change{SetHibernation{Shoot: s.Meta, Enabled: !since.IsZero(), AsleepSince: since}}
	d.Events = []object.Event{object.Normal(object.Shoot, s.Meta, reason, message)}
	return d
}
