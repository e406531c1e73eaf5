package apiserver

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/espalier-project/espalier/domain/extension"
)

// Extension labels say which types of extension an object uses. Extensions select by them which objects their admission
// webhooks get, so the server derives them on each write, and a caller can neither add nor remove one.
const (
	providerLabel        = constants.LabelExtensionProviderTypePrefix
	extensionLabel       = constants.LabelExtensionExtensionTypePrefix
	dnsLabel             = constants.LabelExtensionDNSRecordTypePrefix
	networkingLabel      = constants.LabelExtensionNetworkingTypePrefix
	operatingSystemLabel = constants.LabelExtensionOperatingSystemConfigTypePrefix
	runtimeLabel         = constants.LabelExtensionContainerRuntimeTypePrefix
)

// typesByLabel maps the prefix of an extension label to the types that complete it.
type typesByLabel map[string][]string

func (t typesByLabel) add(prefix, typeName string) { t[prefix] = append(t[prefix], typeName) }

// labelWithProvider sets the extension labels of a kind that has only a provider.
func labelWithProvider(o apiObject, providerType string) {
	setExtensionLabels(o, typesByLabel{providerLabel: {providerType}})
}

func setExtensionLabels(o apiObject, used typesByLabel) {
	removeLabels(o, providerLabel, extensionLabel, dnsLabel, networkingLabel, operatingSystemLabel, runtimeLabel)
	for prefix, types := range used {
		for _, typeName := range types {
			setLabel(o, prefix+typeName, "true")
		}
	}
}

// labelWithSeedName lets a label selector pick one Seed, or its Shoots. The name "" removes the label.
func labelWithSeedName(o apiObject, name string) {
	removeLabels(o, constants.LabelPrefixSeedName)
	setLabel(o, constants.LabelPrefixSeedName+name, "true")
}

// setLabel leaves out a label that is malformed, because that would lock a stored object against every write.
func setLabel(o apiObject, key, text string) {
	if len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(text)) > 0 {
		delete(o.GetLabels(), key)
		return
	}
	if o.GetLabels() == nil {
		o.SetLabels(map[string]string{})
	}
	o.GetLabels()[key] = text
}

func removeLabels(o apiObject, prefixes ...string) {
	maps.DeleteFunc(o.GetLabels(), func(key, _ string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	})
}

func (a *admitter) labelShoot(ctx context.Context, s *core.Shoot) error {
	enabled, err := a.enabledExtensions(ctx, s.Spec.Extensions, func(r core.ControllerResource) bool {
		fits := len(s.Spec.Provider.Workers) > 0 || value(r.WorkerlessSupported)
		return fits && slices.Contains(r.AutoEnable, core.ClusterTypeShoot)
	})
	if err != nil {
		return err
	}
	used := typesByLabel{
		extensionLabel:  enabled,
		providerLabel:   {s.Spec.Provider.Type},
		networkingLabel: {value(value(s.Spec.Networking).Type)},
	}
	for _, pool := range s.Spec.Provider.Workers {
		used.add(operatingSystemLabel, value(pool.Machine.Image).Name)
		for _, runtime := range value(pool.CRI).ContainerRuntimes {
			used.add(runtimeLabel, runtime.Type)
		}
	}
	for _, provider := range value(s.Spec.DNS).Providers {
		if value(provider.Type) != core.DNSUnmanaged {
			used.add(dnsLabel, value(provider.Type))
		}
	}
	setExtensionLabels(s, used)
	return nil
}

func (a *admitter) labelSeed(ctx context.Context, s *core.Seed) error {
	enabled, err := a.enabledExtensions(ctx, s.Spec.Extensions, func(r core.ControllerResource) bool {
		return slices.Contains(r.AutoEnable, core.ClusterTypeSeed)
	})
	if err != nil {
		return err
	}
	setExtensionLabels(s, typesByLabel{
		extensionLabel: enabled,
		providerLabel:  {s.Spec.Provider.Type, value(s.Spec.Backup).Provider},
		dnsLabel:       {value(s.Spec.DNS.Provider).Type},
	})
	return nil
}

// enabledExtensions returns the types of Extension that are listed or automatic, and that the list does not disable.
func (a *admitter) enabledExtensions(
	ctx context.Context,
	listed []core.Extension,
	automatic func(core.ControllerResource) bool,
) ([]string, error) {
	registrations, err := listCached[*core.ControllerRegistration](ctx, a.stores, nil)
	enabled := map[string]bool{}
	for _, registration := range registrations {
		for _, r := range registration.Spec.Resources {
			if r.Kind == string(extension.Extension) && automatic(r) {
				enabled[r.Type] = true
			}
		}
	}
	for _, e := range listed {
		enabled[e.Type] = !value(e.Disabled)
	}
	maps.DeleteFunc(enabled, func(_ string, on bool) bool { return !on })
	return slices.Collect(maps.Keys(enabled)), err
}
