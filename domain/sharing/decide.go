package sharing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/internal/copyname"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Extensions look for the copies under these names.
const (
	recordPrefix   = "dnsrecord-"
	providerSecret = "cloudprovider"
)

// shareable has the API version of each kind that spec.resources may name. The API has checked that
// the Shoot's author may read that very kind, and not one of the same name in another group.
var shareable = map[object.Kind]string{
	object.Secret:           "v1",
	object.ConfigMap:        "v1",
	object.WorkloadIdentity: "security.gardener.cloud/v1alpha1",
}

// Plan is what one pass has to write.
type Plan struct {
	Changes []Change
	// Problem says what cannot be shared. The changes are to be made all the same.
	Problem error
	// skipGone is set for a deletion, which must not depend on what a user has deleted already.
	skipGone bool
}

// Decide says what the Seed needs for a Shoot and its orders.
func Decide(s shoot.Shoot, orders []shoot.Order, f Facts) Plan {
	namespace := string(s.Status.TechnicalID)
	if !f.Namespace.Exists() || f.Namespace.Terminating {
		if s.Terminating {
			return Plan{}
		}
		return Plan{Problem: fmt.Errorf("namespace %q is missing on the Seed, or is being deleted", namespace)}
	}
	references, referenceErr := referenceCopies(f.References, namespace)
	records, recordErr := recordCopies(s, orders, f, namespace)
	provider, providerErr := providerCopies(s, f, namespace)

	plan := Plan{Changes: slices.Concat(references, records, provider)}
	if s.Terminating {
		plan.skipGone = true
		return plan
	}
	plan.Problem = errors.Join(referenceErr, recordErr, providerErr)
	if f.WantsSSH {
		keys := EnsureSSHKeys{Namespace: namespace}
		if s.Status.Operation.Type == shoot.Restore {
			keys.SavedFor, keys.HandedOver = s.Meta, s.WasHandedOver()
		}
		plan.Changes = append(plan.Changes, keys)
	}
	// A bad entry may be a mistyped one whose copy is still in use.
	if referenceErr == nil {
		plan.Changes = append(plan.Changes, prune(f.Copies, references, namespace)...)
	}
	return plan
}

// CarryOut makes every change, because none depends on another, and returns all that has gone wrong.
func (p Plan) CarryOut(ctx context.Context, apply func(context.Context, Change) error) error {
	errs := []error{p.Problem}
	for _, change := range p.Changes {
		err := apply(ctx, change)
		if !p.skipGone || !errors.Is(err, ErrGone) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// RecordSecret returns the name of the Secret with the credentials of an order for a DNSRecord.
func RecordSecret(order shoot.Order) string { return recordPrefix + order.Name }

func referenceCopies(references []Reference, namespace string) ([]Change, error) {
	var copies []Change
	var errs []error
	for _, r := range references {
		if version, known := shareable[r.Target.Kind]; !known || r.APIVersion != version {
			errs = append(errs, shoot.Misconfigured(
				"spec.resources %q is a %s of %s; only Secrets, ConfigMaps and WorkloadIdentities can be given to extensions",
				r.Name, r.Target.Kind, r.APIVersion))
			continue
		}
		to := secret(namespace, copyname.ReferencePrefix+r.Target.Key.Name)
		switch r.Target.Kind {
		case object.ConfigMap:
			to.Kind = object.ConfigMap
		case object.WorkloadIdentity:
			to.Key.Name = copyname.IdentityPrefix + to.Key.Name
		}
		copies = append(copies, Copy{From: r.Target, To: to, Purpose: ForReference})
	}
	return copies, errors.Join(errs...)
}

func recordCopies(s shoot.Shoot, orders []shoot.Order, f Facts, namespace string) ([]Change, error) {
	var copies []Change
	var errs []error
	for _, order := range orders {
		if order.Kind != extension.DNSRecord {
			continue
		}
		from := order.Record.Credentials
		if order.Record.Role == shoot.External && s.Domain.Provider != "" {
			from = cmp.Or(from, f.Credentials) // A primary provider that names no credentials uses those of the binding.
		}
		anonymous := f.AnonymousDNS && from == object.Ref{}
		if !anonymous && from.Kind != object.Secret && from.Kind != object.WorkloadIdentity {
			errs = append(errs, shoot.Misconfigured(
				"the DNS credentials for %s are %s; use a Secret or a WorkloadIdentity", order.Record.Host, describe(from)))
			continue
		}
		copies = append(copies, Copy{From: from, To: secret(namespace, RecordSecret(order)), Purpose: ForDNS})
	}
	return copies, errors.Join(errs...)
}

func describe(credentials object.Ref) string {
	if credentials.Kind == "" {
		return "not named"
	}
	return "a " + string(credentials.Kind)
}

func providerCopies(s shoot.Shoot, f Facts, namespace string) ([]Change, error) {
	if !s.HasWorkers() {
		return nil, nil
	}
	if f.Binding != (object.Ref{}) && f.Credentials == (object.Ref{}) {
		return nil, fmt.Errorf("%s does not exist", f.Binding)
	}
	return []Change{Copy{From: f.Credentials, To: secret(namespace, providerSecret), Purpose: ForProvider}}, nil
}

// prune deletes the copies that are no longer wanted. It skips any outside the namespace, which are another Shoot's.
func prune(stored []Stored, wanted []Change, namespace string) []Change {
	kept := map[object.Ref]bool{}
	for _, change := range wanted {
		kept[change.(Copy).To] = true
	}
	var changes []Change
	for _, c := range stored {
		if c.Key.Namespace == namespace && !kept[object.Ref{Kind: c.Kind, Key: c.Key}] {
			changes = append(changes, Prune{Copy: c})
		}
	}
	return changes
}

func secret(namespace, name string) object.Ref {
	return object.Ref{Kind: object.Secret, Key: object.Key{Namespace: namespace, Name: name}}
}
