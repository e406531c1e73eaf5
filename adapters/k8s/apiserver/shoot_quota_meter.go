package apiserver

import (
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/security"
	corev1 "k8s.io/api/core/v1"
	apiresource "k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/quota"
)

// meter gathers what Shoots order, for one review.
type meter struct {
	*admitter
	// profiles has an order without pools for each profile that has been read. A CloudProfile's key has no namespace.
	profiles map[object.Key]quota.Order
}

func newMeter(a *admitter) *meter { return &meter{admitter: a, profiles: map[object.Key]quota.Order{}} }

// othersUnder sums up the needs of the other Shoots that count against the Quota together with this one.
func (m *meter) othersUnder(ctx context.Context, q listedQuota, s *core.Shoot) (quota.Amounts, error) {
	namespace := ""
	if q.scope == perProject {
		namespace = s.Namespace
	}
	listers, err := m.bindingsThatList(ctx, q.Key, namespace)
	if err != nil {
		return nil, err
	}
	if namespaces := slices.Collect(maps.Keys(listers)); len(namespaces) == 1 {
		namespace = namespaces[0]
	}
	candidates, err := list[*core.Shoot](ctx, m.stores, namespace, nil)
	if err != nil {
		return nil, err
	}
	sum := quota.Amounts{}
	for _, other := range candidates {
		isSelf := other.Namespace == s.Namespace && other.Name == s.Name
		if isSelf || !slices.ContainsFunc(listers[other.Namespace], func(b anyBinding) bool { return b.isUsedBy(other) }) {
			continue
		}
		needs, err := m.needs(ctx, other)
		if err != nil {
			return nil, err
		}
		sum.Add(needs)
	}
	return sum, nil
}

// bindingsThatList returns the bindings of both kinds by their namespace. The namespace "" means all namespaces.
func (m *meter) bindingsThatList(ctx context.Context, q object.Key, namespace string) (map[string][]anyBinding, error) {
	toSecrets, err := list[*core.SecretBinding](ctx, m.stores, namespace, nil)
	if err != nil {
		return nil, err
	}
	toCredentials, err := list[*security.CredentialsBinding](ctx, m.stores, namespace, nil)
	if err != nil {
		return nil, err
	}
	all := slices.Concat(convert(toSecrets, fromSecretBinding), convert(toCredentials, fromCredentialsBinding))
	listers := map[string][]anyBinding{}
	for _, b := range all {
		if slices.Contains(convert(b.quotas, keyOf), q) {
			listers[b.GetNamespace()] = append(listers[b.GetNamespace()], b)
		}
	}
	return listers, nil
}

func (m *meter) needs(ctx context.Context, s *core.Shoot) (quota.Amounts, error) {
	order, err := m.offersFor(ctx, s)
	if err != nil {
		return nil, err
	}
	order.Ingress = value(value(s.Spec.Addons).NginxIngress).Enabled
	order.Pools = convert(s.Spec.Provider.Workers, func(w core.Worker) quota.Pool {
		size, _ := apiresource.ParseQuantity(value(w.Volume).VolumeSize) // A pool need not have a volume.
		return quota.Pool{
			Maximum:     int(w.Maximum),
			MachineType: w.Machine.Type,
			VolumeType:  value(value(w.Volume).Type),
			VolumeSize:  amountOf(size),
		}
	})
	return order.Needs(), nil
}

// offersFor returns an order with the machine types and volume types of the Shoot's profile. A profile that
// does not exist has none.
func (m *meter) offersFor(ctx context.Context, s *core.Shoot) (quota.Order, error) {
	if s.Spec.CloudProfile == nil || len(s.Spec.Provider.Workers) == 0 {
		return quota.Order{}, nil
	}
	key := keyOfProfile(s)
	if known, isKnown := m.profiles[key]; isKnown {
		return known, nil
	}
	profile, err := m.profileOf(ctx, s)
	if client.IgnoreNotFound(err) != nil {
		return quota.Order{}, err
	}
	order := orderFrom(profile)
	if own, parent, _ := m.profileObjects(ctx, s.Namespace, *s.Spec.CloudProfile); own != nil && parent != nil {
		order = order.AtLeast(orderFrom(profileSpec(parent)))
	}
	m.profiles[key] = order
	return order, nil
}

func orderFrom(profile gardenv1beta1.CloudProfileSpec) quota.Order {
	order := quota.Order{MachineTypes: map[string]quota.MachineType{}, VolumeClasses: map[string]string{}}
	for _, machine := range profile.MachineTypes {
		order.MachineTypes[machine.Name] = quota.MachineType{
			CPU:          amountOf(machine.CPU),
			GPU:          amountOf(machine.GPU),
			Memory:       amountOf(machine.Memory),
			StorageClass: value(machine.Storage).Class,
			StorageSize:  amountOf(value(value(machine.Storage).StorageSize)),
		}
	}
	for _, volume := range profile.VolumeTypes {
		order.VolumeClasses[volume.Name] = volume.Class
	}
	return order
}

func fromQuota(q *core.Quota) quota.Quota {
	limits := quota.Amounts{}
	for metric, limit := range q.Spec.Metrics {
		limits[quota.Metric(metric)] = amountOf(limit)
	}
	return quota.Quota{
		Key:          object.Key{Namespace: q.Namespace, Name: q.Name},
		Limits:       limits,
		LifetimeDays: int(value(q.Spec.ClusterLifetimeDays)),
	}
}

func amountOf(q apiresource.Quantity) quota.Amount {
	if q.Sign() <= 0 {
		return 0
	}
	return quota.Amount(math.Round(q.AsApproximateFloat64() * 1000))
}

// formatAmount writes an amount as a Quota's manifest would.
func formatAmount(amount quota.Amount, metric quota.Metric) string {
	format := apiresource.DecimalSI
	if metric == quota.Metric(corev1.ResourceMemory) || strings.HasPrefix(string(metric), "storage.") {
		format = apiresource.BinarySI
	}
	if amount >= math.MaxInt64 {
		return strconv.FormatFloat(float64(amount)/1000, 'g', -1, 64)
	}
	return apiresource.NewMilliQuantity(int64(amount), format).String()
}
