package project

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"

	"github.com/espalier-project/espalier/domain/object"
)

// ResourceQuotaName is the name of the ResourceQuota that a Project gets.
const ResourceQuotaName = "gardener"

// Quantity is a Kubernetes quantity, such as "10" or "4Gi".
type Quantity string

// ResourceQuota limits what a namespace may hold.
type ResourceQuota struct {
	object.Meta
	Labels      map[string]string
	Annotations map[string]string
	Hard        map[string]Quantity
	// Owner is the Project that owns it, if any.
	Owner object.UID
}

// QuotaRule gives a ResourceQuota to the Projects whose labels it selects.
type QuotaRule struct {
	Selects  func(labels map[string]string) bool
	Template ResourceQuota
}

// quotaChanges follows the first rule that selects p. Without one, an existing quota is left alone.
func quotaChanges(p Project, have ResourceQuota, rules []QuotaRule) []Change {
	rule, found := find(rules, func(r QuotaRule) bool { return r.Selects(p.Labels) })
	if !found {
		return nil
	}
	want := ResourceQuota{
		Meta:        have.Meta,
		Owner:       p.UID,
		Hard:        map[string]Quantity{},
		Labels:      merged(have.Labels, rule.Template.Labels),
		Annotations: merged(have.Annotations, rule.Template.Annotations),
	}
	want.Key = object.Key{Namespace: NamespaceName(p), Name: ResourceQuotaName}
	// A limit that an operator has changed by hand stays.
	for resource, limit := range rule.Template.Hard {
		want.Hard[resource] = cmp.Or(have.Hard[resource], limit)
	}
	// The annotations that Size has written stay too. If the template reset them, Size would raise the limit again
	// after every pass.
	for _, share := range shares {
		if recorded, sized := have.Annotations[share.annotation]; sized {
			want.Annotations[share.annotation] = recorded
		}
	}
	sameMetadata := maps.Equal(have.Labels, want.Labels) && maps.Equal(have.Annotations, want.Annotations)
	if have.Owner == want.Owner && maps.Equal(have.Hard, want.Hard) && sameMetadata {
		return nil
	}
	return []Change{PutResourceQuota{Project: p.Meta, Quota: want}}
}

func merged(base, over map[string]string) map[string]string {
	all := maps.Collect(maps.All(base))
	maps.Copy(all, over)
	return all
}

// The reasons of verdicts on a ResourceQuota's size.
const (
	Sized         object.Reason = "Sized"
	BadAnnotation object.Reason = "BadAnnotation"
)

const shootLimit = "count/shoots.core.gardener.cloud"

// share is how many objects of a kind the garden keeps for each Shoot, and the
// annotation that records that a limit has room for them.
type share struct {
	limit, annotation string
	perShoot          int64
}

var shares = []share{
	{"count/configmaps", "quota.gardener.cloud/configmaps-per-shoot", 2},
	{"count/secrets", "quota.gardener.cloud/secrets-per-shoot", 4},
}

// Sizing is everything that Size reads.
type Sizing struct {
	Quota       object.Meta
	Annotations map[string]string
	Limits      map[string]int64
	// InProject is true if the quota's namespace is a Project's, and Shoots counts those in it.
	InProject bool
	Shoots    int
}

// Size makes room in a ResourceQuota for the objects that Shoots bring with them.
func Size(s Sizing) Decision {
	if !s.Quota.Exists() || s.Quota.Terminating || !s.InProject {
		return object.Because[Change](object.NotOurs, "The ResourceQuota is not a Project's.")
	}
	shoots, limited := s.Limits[shootLimit]
	if !limited {
		shoots = int64(s.Shoots)
	}
	resize := Resize{Quota: s.Quota, Annotations: map[string]string{}, Limits: map[string]int64{}}
	for _, share := range shares {
		limit, exists := s.Limits[share.limit]
		recorded, sized := s.Annotations[share.annotation]
		if !exists || recorded == strconv.FormatInt(share.perShoot, 10) {
			continue
		}
		wanted := max(limit, share.perShoot*shoots)
		if sized {
			before, err := strconv.ParseUint(recorded, 10, 31)
			if err != nil {
				return badAnnotation(s.Quota, share.annotation, recorded)
			}
			wanted = limit + max(share.perShoot-int64(before), 0)*shoots
		}
		resize.Annotations[share.annotation] = strconv.FormatInt(share.perShoot, 10)
		if wanted > limit {
			resize.Limits[share.limit] = wanted
		}
	}
	d := object.Because[Change](Sized, "The ResourceQuota has room for its Shoots' objects.")
	if len(resize.Annotations) > 0 {
		d.Changes = []Change{resize}
	}
	return d
}

func badAnnotation(quota object.Meta, annotation, text string) Decision {
	message := fmt.Sprintf("Annotation %s is %q, which is not a count; correct or remove it.", annotation, text)
	d := object.Because[Change](BadAnnotation, message)
	d.Events = []object.Event{object.Warning(object.ResourceQuota, quota, BadAnnotation, d.Verdict.Message)}
	return d
}
