package shoot

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// VersionUpdate is what maintenance does about one version in a Shoot's spec.
type VersionUpdate struct {
	// Pool is empty for the control plane, and Image is empty for a version of Kubernetes.
	Pool, Image string
	// To is empty if the version stays. Obstacle then says why it could not be updated.
	From, To string
	// Cause and Obstacle are clauses, such as "it has expired".
	Cause, Obstacle string

	// forced is true if the update comes whether or not automatic updates are on.
	forced bool
}

const automaticUpdates = "automatic updates are on"

// Subject names what has the version, as in `image "linux" of pool "small"`.
func (u VersionUpdate) Subject() string {
	switch {
	case u.Image != "":
		return fmt.Sprintf("image %q of pool %q", u.Image, u.Pool)
	case u.Pool != "":
		return fmt.Sprintf("Kubernetes of pool %q", u.Pool)
	}
	return "Kubernetes"
}

func (u VersionUpdate) sentence() string {
	if u.failed() {
		return fmt.Sprintf("Cannot update %s from %s, although %s: %s.", u.Subject(), u.From, u.Cause, u.Obstacle)
	}
	return fmt.Sprintf("Updated %s from %s to %s, because %s.", u.Subject(), u.From, u.To, u.Cause)
}

func (u VersionUpdate) moves() bool    { return u.To != "" }
func (u VersionUpdate) failed() bool   { return u.Obstacle != "" }
func (u VersionUpdate) idle() bool     { return !u.moves() && !u.failed() }
func (u VersionUpdate) result() string { return cmp.Or(u.To, u.From) }

func (u VersionUpdate) heldBack(obstacle string) VersionUpdate {
	u.To, u.Obstacle = "", obstacle
	return u
}

// expiry says why a version must be left, or returns "" if it need not.
func (offers Offers) expiry(version string, now time.Time) string {
	switch {
	case !offers.has(version):
		return "the CloudProfile no longer offers it"
	case offers.ClassOf(version, now) == Expired:
		return "it has expired"
	}
	return ""
}

// updatesAt returns what one maintenance does, and what it ought to do and cannot. The updates that it does fit
// together, so that the API takes them in one write.
func (f MaintenanceFacts) updatesAt(now time.Time) []VersionUpdate {
	controlPlane := f.kubernetesUpdate(f.Shoot.KubernetesVersion, now)
	pools, obstacle := f.poolUpdates(controlPlane.result(), now)
	if obstacle != "" {
		controlPlane = controlPlane.heldBack(obstacle)
		pools, _ = f.poolUpdates(controlPlane.From, now) // Every pool can stay where it is.
	}
	return slices.DeleteFunc(slices.Insert(pools, 0, controlPlane), VersionUpdate.idle)
}

// kubernetesUpdate prefers a patch. Only an expired version without one moves to the next minor.
func (f MaintenanceFacts) kubernetesUpdate(version string, now time.Time) VersionUpdate {
	u := VersionUpdate{From: version, Cause: f.Kubernetes.expiry(version, now)}
	from, err := parseVersion(version)
	switch {
	case err != nil:
	case u.Cause != "":
		u.forced = true
		u.To = cmp.Or(f.Kubernetes.laterInSeries(from, PatchUpdates, now), f.Kubernetes.nextMinor(from, now))
		if u.To == "" {
			u.Obstacle = "the CloudProfile offers no later patch and no next minor"
		}
	case f.Shoot.Maintenance.AutoUpdate:
		u.To, u.Cause = f.Kubernetes.laterInSeries(from, PatchUpdates, now), automaticUpdates
		u = f.heldBackIfHarmful(u, now)
	}
	return u
}

// poolUpdates returns the updates that go with a version of the control plane, or else why a pool cannot go with it.
func (f MaintenanceFacts) poolUpdates(controlPlane string, now time.Time) (all []VersionUpdate, obstacle string) {
	for _, pool := range f.Shoot.Pools {
		if pool.KubernetesVersion == "" {
			image, unfit := f.imageUpdate(pool, controlPlane, now)
			if unfit != "" {
				return nil, unfit
			}
			all = append(all, image)
			continue
		}
		kubelet := f.kubeletUpdate(pool, controlPlane, now)
		image, unfit := f.imageUpdate(pool, kubelet.result(), now)
		if unfit != "" {
			kubelet = kubelet.heldBack(unfit)
			image, _ = f.imageUpdate(pool, kubelet.From, now) // The image can stay with the kubelet that it has.
		}
		if exceedsSkew(kubelet.result(), controlPlane) && !exceedsSkew(kubelet.From, f.Shoot.KubernetesVersion) {
			const format = "pool %q cannot leave Kubernetes %s, which is too old for %s"
			return nil, fmt.Sprintf(format, pool.Name, kubelet.From, controlPlane)
		}
		all = append(all, kubelet, image)
	}
	return all, ""
}

// kubeletUpdate is for a pool that has a Kubernetes version of its own. That follows the control plane's rule, but
// neither overtakes the control plane nor falls too far behind it.
func (f MaintenanceFacts) kubeletUpdate(pool Pool, controlPlane string, now time.Time) VersionUpdate {
	u := f.kubernetesUpdate(pool.KubernetesVersion, now)
	leftBehind := controlPlane != f.Shoot.KubernetesVersion && exceedsSkew(u.result(), controlPlane)
	if from, err := parseVersion(u.From); err == nil && leftBehind {
		cause := fmt.Sprintf("it may be only %d minor versions behind the control plane", maxSkew)
		u = VersionUpdate{From: u.From, To: f.Kubernetes.nextMinor(from, now), Cause: cause, forced: true}
	}
	u.Pool = pool.Name
	switch {
	case !isLater(u.To, controlPlane):
	case isLater(controlPlane, u.From):
		u.To = controlPlane
	case u.forced:
		u = u.heldBack("a pool may not be newer than the control plane")
	default:
		u.To = ""
	}
	return u
}

// imageUpdate chooses the image's version for the Kubernetes version that the pool is about to have. It also says if
// the pool cannot have that Kubernetes version, because no image would run it.
func (f MaintenanceFacts) imageUpdate(pool Pool, kubelet string, now time.Time) (u VersionUpdate, unfit string) {
	u = VersionUpdate{Pool: pool.Name, Image: pool.OperatingSystem, From: pool.ImageVersion}
	image, listed := f.Images[pool.Name]
	from, err := parseVersion(u.From)
	if !listed || err != nil {
		return u, ""
	}
	fitting, expiry := image.fitting(u.From, kubelet), image.Offers.expiry(u.From, now)
	if fitting.has(u.From) && expiry == "" {
		if f.Shoot.Maintenance.AutoUpdateImages {
			u.To, u.Cause = fitting.laterInSeries(from, image.Strategy, now), automaticUpdates
			u = f.heldBackIfHarmful(u, now)
		}
		return u, ""
	}
	present := cmp.Or(pool.KubernetesVersion, f.Shoot.KubernetesVersion)
	outgrown := !fitting.has(u.From) && image.fitting(u.From, present).has(u.From)
	u.To, u.forced = fitting.forcedImageVersion(from, image.Strategy, now), true
	u.Cause = cmp.Or(expiry, "it no longer fits the pool")
	if outgrown {
		u.Cause = cmp.Or(expiry, "it cannot run Kubernetes "+kubelet)
	}
	switch {
	case u.moves():
	case outgrown:
		unfit = fmt.Sprintf("the CloudProfile offers no version of %s that can run Kubernetes %s", u.Subject(), kubelet)
	case expiry != "":
		const format = "the CloudProfile offers no later version that fits the pool and the update strategy %q"
		u.Obstacle = fmt.Sprintf(format, cmp.Or(image.Strategy, MajorUpdates))
	}
	return u, unfit
}

// with returns the Shoot as it is after the updates.
func (s Shoot) with(updates []VersionUpdate) Shoot {
	s.Pools = slices.Clone(s.Pools)
	for _, u := range updates {
		if u.Pool == "" && u.Image == "" {
			s.KubernetesVersion = u.result()
		}
		for i, pool := range s.Pools {
			switch {
			case pool.Name != u.Pool:
			case u.Image == "":
				s.Pools[i].KubernetesVersion = u.result()
			default:
				s.Pools[i].ImageVersion = u.result()
			}
		}
	}
	return s
}

// retiredBy returns the fields that the Shoot must lose with an update of its control plane.
func (f MaintenanceFacts) retiredBy(u VersionUpdate) (paths []FieldPath) {
	if u.Pool != "" || !u.moves() {
		return nil
	}
	for _, field := range f.Retired {
		if isLater(field.Since, u.From) && !isLater(field.Since, u.To) {
			paths = append(paths, field.Path)
		}
	}
	return paths
}
